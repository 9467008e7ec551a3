"""Boards, as other solvers' tools write them."""

import json
import re
from dataclasses import replace

import gymnasium as gym
import pytest
from pysol_cards.cards import CardRenderer
from pysol_cards.deal_game import Game
from pysol_cards.random_base import RandomBase

from patience_agents import RecordedGame, pysol_deck, read_board, read_decks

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


@pytest.fixture
def board(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "board.txt").write_bytes(text.encode(encoding))
        return tmp_path / "board.txt"

    return write


@pytest.mark.parametrize("game", ["FreeCell", "Yukon", "Golf", "Klondike"])
def test_a_generated_board_is_that_numbered_game(board, game):
    env = gym.make(f"{game}-v0").unwrapped
    env.reset(options={"deck": pysol_deck(24)})
    dealt, read = env.position, read_board(board(made(game.lower(), 24)), f"{game}-v0")
    if game == "Klondike":  # the board is from before the first deal
        piles = [*dealt.piles[:7], (), *dealt.piles[8:]]
        dealt = replace(dealt, piles=piles, stock=dealt.piles[7] + dealt.stock, seen=0)
    assert read == dealt


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (MIDGAME.replace("\n", "\r\n"), "utf-8-sig"),
        (MIDGAME.lower().replace("\n", "\r"), "utf-16"),
        (
            "# mine\n\n" + MIDGAME.replace("Foundations", "Founds").replace("Freecells", "FC").replace("  ", "\t"),
            "utf-8",
        ),
        (MIDGAME.replace("H-K C-10 D-J S-0", "KH, TC, JD").replace(": KC", "KC").rstrip(), "utf-8"),
    ],
)
def test_a_board_reads_the_same_however_it_is_typed(board, text, encoding):
    clean = read_board(board(MIDGAME), "FreeCell-v0")
    assert (clean.piles[2][-1], clean.piles[8:10], [*map(len, clean.piles[12:])]) == (
        "AS",
        (("QD",), ("KD",)),
        [10, 11, 13, 0],
    )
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
        (MIDGAME.replace(":\n", "\n"), "FreeCell", "lines 1 to 5: FreeCell has 8 piles, but this board has 3"),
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


def test_a_board_is_solved_and_played(board, cli, monkeypatch):
    path = board(MIDGAME)
    status, output, _ = cli("solve", "FreeCell-v0", "--board", path, "--json")
    moves = json.loads(output)["moves"]
    assert RecordedGame("FreeCell-v0", {"position": read_board(path, "FreeCell-v0")}, moves).moments[-1].won
    assert cli("solve", "FreeCell-v0", "--board", path)[1] == f"board: won, best score 52\nmoves: {' '.join(moves)}\n"
    typed = iter([*moves, "quit"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    assert "Won, with a score of 52" in cli("play", "FreeCell-v0", "--board", path)[1]
    assert (status, cli("solve", "FreeCell-v0", "--board", path, "--deals", 3)[0]) == (0, 2)
