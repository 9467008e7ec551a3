"""What `register`, the compiler and `check_game` say of a game that is wrong, and what a subclass inherits."""

import inspect
import subprocess
import sys

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest

from helpers import legal
from patience_agents.specialists import has_tactics, tactics_for
from patience_gym import GAMES, Option, Position, Rules, RulesError, register
from patience_gym.engine.symmetry import check_symmetries_on_deals
from patience_gym.engine.verification import compare_with_class
from patience_gym.games import SHIPPED, AcesUp, TrustyTwelve
from patience_gym.rules import BUILD, DEAL, DISCARD, SHIFT, SHIFT_MANY, rank, suit
from patience_gym.rules.derived import derive
from patience_gym.rules.inheritance import claimed
from patience_gym.testing import check_game


class Small(Rules):
    id = "Small-v0"
    piles = 3
    perfect_score = 52
    moves = (DISCARD, DEAL)


def variant(base=Small, **members):
    return type("Mine", (base,), {"id": "Mine-v0", **members})


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    return first + next(index for index, line in enumerate(lines) if text in line)


@pytest.mark.parametrize(
    ("definition", "fault"),
    [
        (type("Mine", (AcesUp,), {}), "an id of its own"),
        (variant(id="AcesUp-v0"), "is taken"),
        (variant(id="my game"), "a name and a version"),
        (variant(Rules, piles=3, moves=(DEAL,)), "must set `perfect_score`"),
        (variant(piles=33), "1 to 32 places"),
        (variant(piles=10**9), "1 to 32 places"),
        (variant(piles=32, moves=(BUILD,)), "counting any cells, waste and foundations, not 33"),
        (variant(piles=10, moves=(SHIFT, SHIFT_MANY)), "2 to 1,024 actions.*1,171"),
        (variant(moves=DISCARD), r"such as \(BUILD,\)"),
        (variant(moves=("1>x",)), "`moves` is a tuple"),
        (variant(perfect_score=300), "from 0 to 255"),
        (variant(suits="colors"), "'colours'"),
        (variant(can_discrad=lambda self, table, pile: True), "did you mean `can_discard`"),
        (variant(piles_alke=True), "did you mean `piles_alike`"),
        (variant(can_shift=lambda self, table, source, target: True), "its `moves` lack SHIFT"),
        (variant(can_discard=lambda self, pile: True), r"line \d+: `can_discard` must take \(self, table, pile\)"),
        (variant(can_deal=False), "must be a plain method"),
        (variant(depth=Option(3, "How deep.")), "must list its values"),
        (variant(depth=Option(3, "How deep.", range(999))), "from 0 to 255"),
        (variant(reward=Option(True, "Whether.")), "'reward' is taken"),
        (Small(), "takes a subclass"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_register_names_what_is_wrong(definition, fault):
    with pytest.raises(RulesError, match=fault):
        register(definition)


def misspelt(self, table, pile):
    return table.tpo(pile) > 3


def undefined(self, table, pile):
    return any(rnak(table.top(pile)) > limit for limit in range(3))  # noqa: F821


def too_few(self, table, pile):
    return table.top() > 3


def remembering(self, table, pile):
    self.last = pile
    return True


def off_the_table(self, table, pile):
    return table.has_cards(pile + 1)


def too_deep(self, table, pile):
    return any(table.card(pile, depth) > 60 for depth in range(2))


def peeking(self, table, pile):
    return table.face_up() > 3


def meddling(self, table, pile):
    table.discard(pile)
    return True


@pytest.mark.parametrize(
    ("method", "text", "fault"),
    [
        (misspelt, "tpo", "Table has no attribute 'tpo'"),
        (undefined, "rnak", "name 'rnak' is not defined"),
        (too_few, "top()", "missing a required argument: 'pile'"),
        (remembering, "self.last", "rules keep nothing of their own"),
        (off_the_table, "has_cards", "there is no pile 3"),
        (too_deep, "table.card", "no face-up card at depth 1"),
        (peeking, "face_up", "no card shows on the stock"),
        (meddling, "table.discard", "may not move cards"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_mistake_is_told_briefly_with_its_line(method, text, fault):
    register(variant(can_discard=method))
    with pytest.raises(RulesError, match=rf"test_contract.py, line {line_of(method, text)}, .*{fault}") as raised:
        gym.make("Mine-v0").reset(seed=0)
    assert len(str(raised.value).replace(__file__, "")) < 370


def test_a_rule_that_forgets_to_answer_is_refused():
    @register
    class Silent(Small):
        id = "Silent-v0"

        def can_discard(self, table, pile):
            rank(table.top(pile))

    with pytest.raises(RulesError, match=r"Silent\.can_discard: it must return True or False"):
        gym.make("Silent-v0").reset(seed=0)


def test_a_rule_can_print(capsys):
    def lay_out(self, table):
        print("cards to deal:", table.stock)

    gym.make(register(variant(id="Talkative-v0", lay_out=lay_out)).id).reset(seed=0)
    assert "cards to deal: 52" in capsys.readouterr().out


def distance(card, other):
    return abs(rank(card) - rank(other))


def test_python_means_what_it_does_in_python():
    """Signed ranks, a plain helper, a closure, a list, defaults, nested generators and six options, on 32 piles."""
    wanted = {1}

    class Wide(Rules):
        id = "Wide-v0"
        piles = 32
        perfect_score = 52
        moves = (DISCARD,)
        A, B, C, D, E = (Option(False, "Unused.") for _ in range(5))
        least = Option(1, "How many neighbours.", range(9))
        spared = [3, 5]  # noqa: RUF012

        def neighbours(self, table, pile, reach=2):
            near = [other for other in range(self.piles) if 0 < abs(other - pile) <= reach and table.has_cards(other)]
            return sum(distance(table.top(pile), table.top(other)) in wanted for other in near)

        def can_discard(self, table, pile):
            beaten = any(all(suit(table.top(pile)) - s != -1 for s in (0, k)) for k in self.spared if k < 4)
            return pile not in self.spared and beaten and self.neighbours(table, pile) >= self.least

    register(Wide)
    env = gym.make("Wide-v0")
    both_ways = set()
    for deal in range(20):
        env.reset(options={"deal": deal})
        ranks = ["A23456789TJQK".index(pile[0][0]) for pile in env.unwrapped.position.piles]
        suits = [pile[0][1] for pile in env.unwrapped.position.piles]
        steps = {(a, ranks[a] - ranks[b]) for a in range(32) for b in range(32) if abs(a - b) <= 2}
        found = {(a, step) for a, step in steps if abs(step) == 1 and a not in (3, 5) and suits[a] != "H"}
        assert legal(env) == ({f"{a + 1}>x" for a, _ in found} or {"end"})
        both_ways |= {step for _, step in found}
    assert both_ways == {-1, 1}
    assert gym.make("Wide-v0", least=8).reset(seed=0)[1]["action_mask"].nonzero()[0].tolist() == [32]


def test_a_class_typed_at_a_prompt_works_or_says_why_not():
    code = """
import gymnasium as gym
from patience_gym import register
from patience_gym.games import AcesUp

class Typed(AcesUp):
    id = "Typed-v0"
    def can_deal(self, table):
        return AcesUp.can_deal(self, table) and table.stock < 48
    def can_discard(self, table, pile):
        return AcesUp.can_discard(self, table, pile) and pile > 1

register(Typed)
print(gym.make("Typed-v0").reset(options={"deck": [r + s for s in "CDHS" for r in "A23456789TJQK"]})[1]["action_mask"])
class Upward(AcesUp):
    id = "Upward-v0"
    def can_deal(self, table):
        return super().can_deal(table)
register(Upward)
gym.make("Upward-v0").reset()
"""
    done = subprocess.run([sys.executable], input=code, capture_output=True, text=True, check=False)
    assert done.stdout.strip() == str(np.array([0, 0, 1, 1] + [0] * 14)), done.stderr
    assert "line 18, in Upward.can_deal: generators and super() need the source" in done.stderr.splitlines()[-1]


def test_a_variant_is_not_held_to_the_positions_of_its_base():
    five = GAMES[register(variant(AcesUp, piles=5)).id]
    position = Position(["AC", "AD", "AH", "AS", "2C"], "3C 4C")
    assert five.check_position(position) == position


def test_claims_last_only_as_long_as_the_rules():
    def game(**members):
        return GAMES[register(variant(AcesUp, **members)).id]

    renamed = game(title="Mine")
    assert renamed.playing_rules is GAMES["AcesUp-v0"].rules
    assert "aces_up" in tactics_for(renamed, "solver").__name__
    for change in ({"piles": 5}, {"lone_moves": False}, {"beats": lambda self, card, other: card > other}):
        changed = game(**change)
        assert ".search." in tactics_for(changed, "solver").__name__
        assert not has_tactics(changed, "planning")
        assert (changed.rules.ALIKE_PILES, changed.rules) == (0, changed.playing_rules)
        assert changed.rules.mark_legal is not GAMES["AcesUp-v0"].rules.mark_legal


@pytest.mark.parametrize("definition", [game for game in SHIPPED if claimed(game, "tuned")], ids=lambda game: game.id)
def test_tuned_functions_do_what_the_class_says(definition):
    """The class is run as plain Python here, which shares no code with them."""
    game = GAMES[definition.id]
    plain = derive(definition, tuned=False)
    assert (plain.mark_legal, plain.count_score) != (game.rules.mark_legal, game.rules.count_score)
    compare_with_class(game, game.rule_options(), range(100, 125))
    check_symmetries_on_deals(game, tuple(game.rule_options().items()))


class Lopsided(Small):
    id = "Lopsided-v0"
    piles_alike = True

    def can_discard(self, table, pile):
        return pile > 0


class Mistuned(TrustyTwelve):
    id = "Mistuned-v0"
    tuned = TrustyTwelve.tuned

    def can_stack(self, card, onto):
        return rank(card) == rank(onto) + 1


class Endless(Small):
    id = "Endless-v0"
    moves = (SHIFT,)


LIMITS = np.array([1, 2])


class Overreaching(Small):
    id = "Overreaching-v0"

    def can_discard(self, table, pile):
        return LIMITS[pile] > 0


@pytest.mark.parametrize(
    ("definition", "fault"),
    [
        (Lopsided, "deal 0, after .*piles_alike = True, but .* at Position"),
        (
            Mistuned,
            r"disagree on can_shift\(table, \d+, \d+\), at Position.*As Python it gives (True|False), but .*TWELVE",
        ),
        (Endless, "no random game ended.*is_idle"),
        (
            Overreaching,
            f"test_contract.py, line {line_of(Overreaching, 'LIMITS')}, in Overreaching.can_discard: IndexError",
        ),
    ],
    ids=lambda value: getattr(value, "id", ""),
)
def test_check_game_finds_a_fault(definition, fault):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    register(definition)
    with pytest.raises(RulesError, match=fault):
        check_game(definition.id, deals=2)


@pytest.mark.parametrize(
    ("game", "piles", "stock", "fault"),
    [
        ("FiringSquad-v0", ["AC", "AD", "AH", "AS"], "", "5 places, counting the reserve, not 4"),
        ("FiringSquad-v0", ["AC", "AD", "AH", "AS", "2C 3C"], "", "the reserve holds one card"),
        ("Fortunes-v0", [" ".join(rank + "C" for rank in "A23456789TJQK"), "AD", "AH", "AS"], "2D 3D 4D 5D", "13"),
        ("RussianAces-v0", ["AC", "AD", "AH", ""], "2D", "Aces are never discarded"),
        ("KnottyNines-v0", ["AC"] + [""] * 8, "2D", "no pile stays empty"),
    ],
)
def test_an_impossible_position_is_refused(game, piles, stock, fault):
    with pytest.raises(ValueError, match=fault):
        gym.make(game).reset(options={"position": Position(piles, stock)})
