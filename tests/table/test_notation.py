"""Every entry point reads a move in the same way."""

import numpy as np
import pytest

from patience_agents import RecordedGame, evaluate, find_losing_move, open_table
from patience_agents.practice.table import PracticeTable
from patience_gym import GAMES, Position
from patience_gym.games import SHIPPED
from patience_gym.notation import read_move


def sloppily(move):
    symbols = str.maketrans("CDHS", "♣♦♥♠")
    return " " + move.translate(symbols).replace("T", "10").replace(">", " -> ").lower() + "\n"


@pytest.mark.parametrize(
    ("game", "name", "spellings"),
    [
        ("Klondike-v0", "JC>QH", ["Jc>Qh", " jc > qh ", "J♣️ → Q♥️", "jc qh", "JcQh", "JC-QH", "J♣ to Q♥", "`JC>QH`."]),
        ("Klondike-v0", "9H>TS", ["9h>10s", "9♡ on 10 ♤", "9h10s", "9H\uff1eTS", "\ufeff9H=>TS\r\n"]),
        ("Klondike-v0", "AC>f", ["ac>f", "AC>F", "ac f", "A♣ to foundation", "**AC>f**"]),
        ("Klondike-v0", "resign", ["Resign", " RESIGN. "]),
        ("FreeCell-v0", "TD>cell", ["10d>CELL", "td to free cell"]),
        ("Pyramid-v0", "6S+7H", ["7h+6s", "6s + 7h", "7H 6S", "7♥ with 6♠", "7h, 6s"]),
        ("AcesUp-v0", "2>x", ["2>X", "2 x", "pile 2 to discard"]),
        ("UpAndUp-v0", "10>2", ["10 -> 2", "10 2", "10-2", "10>02", "10>2:1"]),
        ("UpAndUpStock-v0", "s>3", ["S>3", "stock to pile 3"]),
    ],
)
def test_moves_as_people_write_them(game, name, spellings):
    assert {text: read_move(text, GAMES[game].moves) for text in spellings} == dict.fromkeys(spellings, name)


@pytest.mark.parametrize("game", SHIPPED, ids=lambda game: game.id)
def test_no_move_is_taken_for_another(game):
    moves = GAMES[game.id].moves
    for write in (str, str.upper, sloppily):
        assert tuple(read_move(write(move), moves) for move in moves) == moves


@pytest.mark.parametrize("text", ["", "12", "102", "1>2>3", "1+2", "1>2 or 2>1", "-1>2", "1.5>2", "do not deal"])
def test_what_is_unclear_is_no_move(text):
    moves = GAMES["UpAndUpStock-v0"].moves + GAMES["AcesUp-v0"].moves
    assert read_move(text, moves) not in moves


def test_the_terminal_and_the_widget_read_moves():
    terminal = PracticeTable("Klondike-v0", {"deal": 2})
    widget = open_table("Klondike-v0", deal=2, hints="greedy", env_options={"shortcuts": True})
    played = []
    for _ in range(6):
        played.append(terminal.legal[0])
        terminal.respond(sloppily(played[-1]))
        widget.play(sloppily(played[-1]))
    assert terminal.played == widget.game.moves == played
    with pytest.raises(ValueError, match="7H cannot go on 9S"):
        widget.play("7h > 9s")
    with pytest.raises(ValueError, match="given by its name"):
        widget.play(3)


def test_a_recorded_game_reads_moves():
    start = {"position": Position(["AC 4H", "AD 9H", "AH", ""], "AS 2C 3C 4C")}
    clean = RecordedGame("AcesUp-v0", start, ["3>4", "1>x", "deal"])
    typed = RecordedGame("AcesUp-v0", start, ["3 -> 4", "1>X", " Deal"])
    assert typed == clean
    assert find_losing_move(typed) == find_losing_move(clean)
    with pytest.raises(ValueError, match="list with the name of each move"):
        RecordedGame("AcesUp-v0", start, "3>4 1>x")


def test_a_reply_in_any_spelling_is_that_move():
    clean = evaluate(lambda view: view.moves[0], "Klondike-v0", 3)
    typed = evaluate(lambda view: sloppily(view.moves[0]), "Klondike-v0", 3)
    assert np.array_equal(typed.games, clean.games)
    assert not typed.games["illegal"].any()


@pytest.mark.parametrize("reply", ["7H>9S", "KS>f", "I pass", ""])
def test_a_reply_that_is_not_legal_is_counted_and_loses_no_game(reply):
    replies = [reply]

    def stumbles_once(view):
        return replies.pop() if replies else view.moves[0]

    with pytest.warns(UserWarning, match="1 illegal moves? in 1 of 3 games"):
        games = evaluate(stumbles_once, "Klondike-v0", 3).games
    clean = evaluate(lambda view: view.moves[0], "Klondike-v0", 3).games
    assert games["illegal"].tolist() == [1, 0, 0]
    assert np.array_equal(games[1:], clean[1:])
    assert games["score"][0] > 0


def test_a_reply_that_is_no_move_is_quoted_if_illegal_moves_raise():
    with pytest.raises(ValueError, match="illegal move '7H>9S'"):
        evaluate(lambda view: "7H>9S", "Klondike-v0", 1, {"on_illegal": "raise"})
