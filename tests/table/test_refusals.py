"""The reasons that the practice table gives for refusing a move."""

import random

import pytest

from helpers import NARROW
from patience_agents.practice.table import PracticeTable
from patience_gym import Position
from patience_gym.rules.objections import at_position
from patience_gym.rules.reasons import Referee

ACES = Position(["AC 4H", "AD 9H", "AH", ""], "AS 2C 3C 4C")
OPEN = Position(["9C 5C", "4D", "AC", "KD", *[""] * 6])


@pytest.mark.parametrize(
    ("game", "position", "options", "move", "rule"),
    [
        ("AcesUp-v0", ACES, {}, "3>x", "AH cannot be discarded. Another pile must show a higher card"),
        ("AcesUp-v0", ACES, {}, "1>2", "4H cannot go on 9H. A card may move only to an empty pile."),
        ("AcesUp-v0", Position(["AC 4H", "AD 9H", "AH 2S", "AS"]), {}, "deal", "The stock is empty."),
        ("AcesUp-v0", ACES, {}, "4>x", "Pile 4 is empty"),
        ("AcesUp-v0", ACES, {}, "1>1", "different pile"),
        ("AcesUp-v0", ACES, {}, "5>1", "no pile 5"),
        ("AcesUp-v0", ACES, {}, "s>1", "no face-up stock"),
        ("AcesUp-v0", ACES, {}, "end", "not over"),
        ("AcesUp-v0", ACES, {}, "♥²", "not a move"),
        ("AcesUp-v0", ACES, NARROW, "3>4", "lone_moves"),
        ("AcesUp-v0", ACES, NARROW, "1>4", "forced_discards"),
        ("AcesUp-v0", ACES, NARROW, "deal", "forced_discards"),
        ("UpAndUp-v0", OPEN, {}, "2>1", "4D cannot go on 5C. A card goes only on the rank just below it."),
        ("UpAndUp-v0", OPEN, {}, "3>4", "Aces are low"),
        ("UpAndUp-v0", OPEN, {}, "1>10", "5C cannot go on pile 10. A top card may move only onto a top card"),
        ("UpAndUp-v0", OPEN, {}, "1>x", "Nothing is discarded"),
    ],
)
def test_a_refusal_names_the_rule(game, position, options, move, rule):
    table = PracticeTable(game, {"position": position}, options)
    assert rule in table.respond(move)
    assert table.env.position == position


@pytest.mark.parametrize(
    "game",
    [
        *("Fortunes-v0", "FiringSquad-v0", "UpAndUpStock-v0", "Klondike-v0", "FreeCell-v0", "Golf-v0", "Pyramid-v0"),
        *("Spider2Suits-v0", "forty_thieves:FortyThieves-v0"),
    ],
)
def test_the_referee_has_a_reason_against_every_illegal_move_and_against_no_other(game):
    practice = PracticeTable(game, {"deal": 3})
    relations = practice.game.rules.RELATIONS
    choose = random.Random(0).choice
    while not practice.is_over and len(practice.played) < 12:
        position = practice.env.position
        legal = set(practice.legal)
        with at_position(practice.game.definition, relations, practice.config.rule_options, position) as (rules, table):
            referee = Referee(rules, table, relations, position)
            reasons = {move: referee.explain(move) for move in practice.game.moves if ">" in move or "+" in move}
        unexplained = {move for move, reason in reasons.items() if reason.endswith("The rules say why.")}
        assert unexplained == legal - {"deal", "resign"}
        practice.play(choose(practice.legal))
