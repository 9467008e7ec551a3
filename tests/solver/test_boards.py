"""Boards, as other solvers' tools write them."""

import json
import re
from dataclasses import replace

import gymnasium as gym
import pytest
from pysol_cards.cards import CardRenderer
from pysol_cards.deal_game import Game
from pysol_cards.random_base import RandomBase

from command_line import run_command
from patience_agents import RecordedGame, pysol_deck, read_board, read_decks
from patience_agents.solving.boards import format_board
from patience_gym import Position
from patience_gym.config import GameConfig

MIDGAME = """Foundations: H-K C-10 D-J S-0
Freecells:  QD  -  KD
: KC QC JC
: KS QS JS 10S 9S 8S 7S
: 6S 5S 4S 3S 2S 1S
:
:
:
:
:
"""


def made(name, number=1):
    return Game(name, number, RandomBase.DEALS_PYSOLFC).calc_layout_string(CardRenderer(False))


def dealt(game, number=24):
    env = gym.make(f"{game}-v0").unwrapped
    env.reset(options={"deck": pysol_deck(number)})
    return env.position


def in_rows(cards, widths):
    """Lines of so many cards each, centred."""
    cards = iter(cards)
    return "".join("  ".join(next(cards) for _ in range(width)).center(40) + "\n" for width in widths)


@pytest.fixture
def board(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "board.txt").write_bytes(text.encode(encoding))
        return tmp_path / "board.txt"

    return write


@pytest.mark.parametrize("game", ["FreeCell", "Yukon", "Golf", "Klondike"])
def test_a_generated_board_is_that_numbered_game(board, game):
    expected = klondike_before_dealing() if game == "Klondike" else dealt(game)
    assert read_board(board(made(game.lower(), 24)), f"{game}-v0") == expected


def klondike_before_dealing():
    start = dealt("Klondike")
    piles = [*start.piles[:7], (), *start.piles[8:]]
    return replace(start, piles=piles, stock=start.piles[7] + start.stock, seen=0)


@pytest.mark.parametrize("brackets", ["[]", "()"])
def test_other_brackets_mean_face_down_too(board, brackets):
    # One card has moved, so that the shape of a new deal does not give the answer.
    first, *others, last = made("yukon", 24).splitlines()
    text = "\n".join(["", *others, f"{last} {first}"])
    position = read_board(board(text.translate(str.maketrans("<>", brackets))), "Yukon-v0")
    assert position.down[:7] == (0, 1, 2, 3, 4, 5, 6)


@pytest.mark.parametrize(
    "pile",
    [
        "[JD] [5C] 4H",
        "(JD)(5C)4H",
        "[JD, 5C] 4H",
        "<JD> (5C) 4H",
        "[(JD), (5C), 4H]",
        '["[JD]", "[5C]", "4H"]',
        ["(JD)", "(5C)", "4H"],
        iter(["[JD]", "[5C]", "4H"]),
    ],
)
def test_brackets_round_some_cards_mean_face_down(pile):
    assert Position([pile]) == Position(["JD 5C 4H"], down=[2])


@pytest.mark.parametrize("pile", ["['JD', '5C', '4H']", '[["JD","5C","4H"],', "('JD', '5C', '4H')", "[JD, 5C, 4H]"])
def test_the_brackets_of_a_pasted_list_mean_nothing(pile):
    assert Position([pile]) == Position(["JD 5C 4H"])


@pytest.mark.parametrize("pile", ["[JD 5C 4H]", "['JD'] ['4H']", "[JD 4H", "JD) 4H", "<JD] 4H", "<JD 4H", "4H [JD]"])
def test_a_pile_with_unclear_brackets_is_refused(pile):
    with pytest.raises(ValueError, match="face-down cards"):
        Position([pile])


@pytest.mark.parametrize("game", ["Yukon", "Klondike"])
def test_a_new_deal_with_no_marks_is_face_down_as_the_game_deals_it(board, game):
    text = made(game.lower(), 24)
    marked = read_board(board(text), f"{game}-v0")
    assert read_board(board(re.sub("[<>]", "", text)), f"{game}-v0") == marked


EXPORTED = "Founds: H-K C-T D-J\nFC: QD KD - -\n\nKC QC JC\n\n\nKS QS JS TS 9S 8S 7S\n6S 5S 4S 3S 2S AS\n\n\n"


@pytest.mark.parametrize(
    ("text", "heights"),
    [
        (EXPORTED, [0, 3, 0, 0, 7, 6, 0, 0]),
        (EXPORTED.replace("\n", "\r\n").replace("FC", "\r\n# the cells\r\nFC"), [0, 3, 0, 0, 7, 6, 0, 0]),
        (EXPORTED.replace("-\n\n", "-\n") + "\n\n\n", [3, 0, 0, 7, 6, 0, 0, 0]),
    ],
    ids=range(3),
)
def test_blank_lines_are_empty_piles_as_pysol_exports_them(board, text, heights):
    assert [len(pile) for pile in read_board(board(text), "FreeCell-v0").piles[:8]] == heights


@pytest.mark.parametrize(
    ("game", "widths", "end"),
    [
        ("Pyramid", [1, 2, 3, 4, 5, 6, 7, 24], ""),
        ("TriPeaks", [3, 6, 9, 10, 1, 23], ""),
        ("TriPeaks", [3, 6, 9, 10, 24], "\n" * 30),
        ("FreeCell", [8, 8, 8, 8, 8, 8, 4], ""),
        ("FreeCell", [8, 8, 8, 8, 8, 8, 4], "\n"),  # which is no eighth pile
    ],
)
def test_a_deal_is_read_in_rows(board, game, widths, end):
    assert read_board(board(in_rows(pysol_deck(24), widths) + end), f"{game}-v0") == replace(dealt(game), seen=0)


def test_rows_may_have_gaps_and_labels(board):
    text = "Foundation: 5H\nAC -- --\n2C 3C - - - -\n4C 5C . . . . . . .\n6C * * * * * * * * *\nStock: KD QD\n"
    position = read_board(board(text), "TriPeaks-v0")
    places = {number: (pile[0], position.down[number]) for number, pile in enumerate(position.piles) if pile}
    assert places == {
        0: ("AC", 1),
        3: ("2C", 1),
        4: ("3C", 1),
        9: ("4C", 1),
        10: ("5C", 0),
        18: ("6C", 0),
        28: ("5H", 0),
    }
    assert position.stock == ("KD", "QD")


@pytest.mark.parametrize("top", ["H-5", "h-5", "H-5 C-0 D-0 S-0", "5H"])
def test_a_lone_foundation_is_its_top_card(board, top):
    position = read_board(board(f"Foundations: {top}\n4H\nAH 6C\n" + ":\n" * 5), "Golf-v0")
    assert position == Position(["4H", "AH 6C", *[""] * 5, "5H"])


def test_solvitaires_json_is_read(board):
    start = dealt("Klondike")
    piles = [[*(card.lower() for card in pile[:-1]), pile[-1]] for pile in start.piles[:7]]
    content = {"tableau piles": piles, "stock": start.stock[::-1], "waste": start.piles[7], "foundation": [[]] * 4}
    text = json.dumps(content, indent=1).replace('"T', '"10').replace('"K', '"13')
    assert read_board(board(f"# a deal\n```json\n{text}\n```\n"), "Klondike-v0") == replace(start, seen=0)

    # Where no card is dealt face down, lower case means nothing.
    start = dealt("Golf")
    content = {"tableau piles": start.piles[:7], "stock": start.stock[::-1], "hole": start.piles[7][0]}
    assert read_board(board(json.dumps(content).lower()), "Golf-v0") == start

    start = read_board(board(MIDGAME), "FreeCell-v0")
    piles = [pile or "" for pile in start.piles[:8]]
    content = {"tableau piles": piles, "cells": ["QD", "", "KD", ""], "foundations": sum(start.piles[12:], ())}
    assert read_board(board(json.dumps(content)), "FreeCell-v0") == start


def test_klondike_solvers_forms_are_read(board):
    start = klondike_before_dealing()
    in_order = [pile[row] for row in range(7) for pile in start.piles[row:7]] + list(start.stock)
    digits = "".join(f"{'A23456789TJQK'.index(rank) + 1:02}{'CDHS'.index(suit) + 1}" for rank, suit in in_order)
    assert read_board(board(digits), "Klondike-v0") == start

    start = dealt("Klondike")
    talon = f"Talon: {' '.join(start.piles[7][::-1])} ==> {' '.join(start.stock)} <==\n"
    piles = made("klondike", 24).partition("\n")[2]
    assert read_board(board(talon + piles), "Klondike-v0") == replace(start, seen=0)


@pytest.mark.parametrize("game", ["AcesUp", "UpAndUpStock", "Klondike", "FreeCell", "Golf", "TriPeaks", "Pyramid"])
def test_a_board_that_we_print_reads_back(board, game):
    start = dealt(game)
    read = read_board(board(format_board(start, GameConfig.of(f"{game}-v0"))), f"{game}-v0")
    assert read == replace(start, seen=0)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (MIDGAME.replace("\n", "\r\n"), "utf-8-sig"),
        (MIDGAME.lower().replace("\n", "\r"), "utf-16"),
        (
            "# mine\n\n" + MIDGAME.replace("Foundations", "Founds").replace("Freecells", "FC").replace("  ", "\t"),
            "utf-8",
        ),
        (
            "My game 7\n```\n" + MIDGAME.replace(": KC", "Tableau:\n1: KC").replace(": KS", "Pile 2: KS") + "```",
            "utf-8",
        ),
        (MIDGAME.replace("H-K C-10 D-J S-0", "KH, TC, JD").replace(": KC", "KC").rstrip(), "utf-8"),
    ],
)
def test_a_board_reads_the_same_however_it_is_typed(board, text, encoding):
    clean = read_board(board(MIDGAME), "FreeCell-v0")
    assert clean.piles[2][-1] == "AS"
    assert clean.piles[8:10] == (("QD",), ("KD",))
    assert [len(foundation) for foundation in clean.piles[12:]] == [10, 11, 13, 0]
    assert read_board(board(text, encoding), "FreeCell-v0") == clean


@pytest.mark.parametrize(
    ("text", "game", "fault"),
    [
        (MIDGAME.replace("QC", "QX"), "FreeCell", "line 3: unknown card 'QX'"),
        (MIDGAME.replace("QC", "5H"), "FreeCell", "line 3: 5H is already on line 1"),
        (MIDGAME.replace(" QC", ""), "FreeCell", "Not on the board: QC"),
        (MIDGAME.replace("KC", "<KC>"), "FreeCell", "line 3: with face-down cards, this position cannot arise"),
        (MIDGAME.replace("S-0", "H-0"), "FreeCell", "line 1: there are two foundations of the suit H"),
        (MIDGAME + ":", "FreeCell", "line 11: this is pile 9, but FreeCell has 8"),
        (MIDGAME.replace(":\n", ""), "FreeCell", "line 5: FreeCell has 8 piles, but this board has 3"),
        (EXPORTED + "\n", "FreeCell", "FreeCell has 8 piles, but this board has 3"),
        (MIDGAME.replace(": KS", "3: KS"), "FreeCell", "line 4: this is numbered 3, but pile 2 comes next"),
        ("Passes: 2\n" + made("klondike"), "Klondike", "line 1: unknown label 'Passes'"),
        (in_rows(pysol_deck(1), [7, 6, 5, 4, 3, 2, 1]), "Klondike", "line 1: this could be a row or a pile"),
        (in_rows(pysol_deck(1), [1, 2, 4, 4, 5, 6, 7]), "Pyramid", "line 3: row 3 of Pyramid has 3 places, but this"),
        (in_rows(pysol_deck(1), [1, 2, 3]), "Pyramid", "line 3: Pyramid has 7 rows, but this has 3"),
        (in_rows(pysol_deck(1), [3, 6, 9, 10, 12, 12]), "TriPeaks", "line 6: label the lines below the rows"),
        ("Founds: C-K D-K H-K S-J\nks QS\n" + ":\n" * 6, "Yukon", "line 2: if lower case means face down"),
        ('{"tableau piles": [["##", "AC"]]}', "Klondike", "'##' hides a card"),
        ('{"tableau piles": [], "sequences": []}', "Golf", "'sequences': a board has"),
        ('{"tableau piles": [], "stock": [], "stock": []}', "Golf", "the key 'stock' comes twice"),
        ('\n{"tableau piles": [}', "Golf", "not valid JSON: Expecting value: line 2"),
        (MIDGAME + "FC: -", "FreeCell", "line 11: there is already a line for the cells"),
        (MIDGAME, "Yukon", "line 2: Yukon has no cell, but this fills 2"),
        (made("golf").replace("Talon", "Tallon"), "Golf", "line 1: unknown label 'Tallon'"),
        (made("yukon"), "AcesUp", "line 2: Aces Up has no face-down cards"),
        ("\n", "Golf", "there is no board here"),
        ("AC " * 10_000, "Golf", "over 20,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_board_that_does_not_fit_gets_its_line_and_the_cause(board, text, game, fault):
    with pytest.raises(ValueError, match=re.escape(fault)):
        read_board(board(text), f"{game}-v0")


def test_the_cells_in_use_limit_a_board(board):
    with pytest.raises(ValueError, match="line 2: FreeCell has 1 cell, but this fills 2"):
        read_board(board(MIDGAME), "FreeCell-v0", {"cells": 1})


@pytest.mark.parametrize(
    "text", [MIDGAME, *map(made, ["freecell", "klondike", "yukon", "golf", "black_hole"])], ids=len
)
def test_a_file_of_decks_refuses_a_board_and_points_to_the_flag(board, text):
    with pytest.raises(ValueError, match="goes to --board"):
        list(read_decks(board(text)))


def test_a_board_is_solved_and_played(board):
    path = board(MIDGAME)
    status, output, _ = run_command("solve", "FreeCell-v0", "--board", path, "--json")
    moves = json.loads(output)["moves"]
    assert RecordedGame("FreeCell-v0", {"position": read_board(path, "FreeCell-v0")}, moves).moments[-1].won
    assert run_command("solve", "FreeCell-v0", "--board", path)[1].startswith(
        f"board: won, best score 52\nmoves: {' '.join(moves)}\nlayout:\n"
    )
    played = run_command("play", "FreeCell-v0", "--board", path, typed="\n".join([*moves, "quit"]))
    assert "Won, with a score of 52" in played.output
    assert (status, run_command("solve", "FreeCell-v0", "--board", path, "--deals", 3)[0]) == (0, 2)


def test_solve_shows_the_layout_that_a_deck_makes(board):
    deck = pysol_deck(24)
    command = "solve", "Klondike-v0", "--nodes", 10, "--workers", 1
    layout = run_command(*command, "--deck", " ".join(deck))[1].partition("layout:\n")[2]
    assert f"\n7: <{deck[0]}> " in layout
    assert read_board(board(layout), "Klondike-v0") == replace(dealt("Klondike"), seen=0)

    decks = board(f"{' '.join(deck)}\n{' '.join(pysol_deck(25))}\n")
    _, output, notices = run_command(*command, "--decks", decks, "--json")
    assert len([json.loads(line) for line in output.splitlines()]) == 2
    assert f"layout of deck 1:\n{layout}" in notices
