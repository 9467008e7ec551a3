"""Users' games of two packs that use what Spider and Forty Thieves do not."""

import gymnasium as gym
import numpy as np
import pytest
from forty_thieves import FortyThieves

from helpers import legal, play
from patience_agents import evaluate
from patience_gym import GAMES, Position, RulesError, register
from patience_gym.games import UpAndUpWinnable
from patience_gym.rules import BUILD, DISCARD, PLAY_STOCK, SHIFT, Rules, rank
from patience_gym.testing.suite import run_suite

SPIDER = "Spider2Suits-v0"


class Arches(FortyThieves):
    """Forty Thieves with three passes, three cards at a time, and a first pile that the second covers."""

    id = "Arches-v0"
    passes = 3
    cards_drawn = 3

    def covered_by(self, pile):
        return [1] if pile == 0 else []

    def lay_out(self, table):
        table.deal_face_down(0)
        for dealt in range(27):
            table.deal(1 + dealt % 9)


class Twins(Rules):
    """Both aces of clubs start on the table, and a card goes out when another pile shows its twin."""

    id = "Twins-v0"
    packs = 2
    piles = 5
    moves = DISCARD, SHIFT, BUILD, PLAY_STOCK
    perfect_score = 103

    def lay_out(self, table):
        table.fetch(0, 0)
        table.fetch(0, 1)

    def can_discard(self, table, pile):
        shown = [table.top(other) for other in range(self.piles) if other != pile and table.has_cards(other)]
        return table.top(pile) in shown

    def can_shift(self, table, source, target):
        return table.is_empty(target) and table.height(source) > 1

    def can_build(self, table, pile):
        return table.is_empty(self.the_foundation) or rank(table.top(pile)) == rank(table.top(self.the_foundation))


@pytest.mark.parametrize("definition", [Arches, Twins])
@pytest.mark.slow
def test_the_game_conforms_and_greedy_ends_it_ahead_of_random_play(definition):
    game = register(definition).id
    assert run_suite(GAMES[game], GAMES[game].rule_options(), 2) == []
    greedy, at_random = (evaluate(name, game, 40) for name in ("greedy", "random"))
    assert greedy.mean_score > at_random.mean_score
    assert greedy.truncated == at_random.truncated == 0


def test_the_table_gives_out_faces_and_fetches_each_copy():
    env = gym.make(register(Twins).id)
    env.reset(seed=0)
    assert env.unwrapped.position.piles[:2] == (("AC",), ("AC",))
    assert {"1>x", "2>x"} <= legal(env)


def test_emptying_a_pile_that_covers_a_face_down_card_is_a_reason_not_to_resign():
    env = gym.make(register(Arches).id, avoid_loops=False)
    env.reset(options={"position": Position(["<KS>", "5C", "6C", "9H 2D", *["KD", "KD", "KH", "KH", "KC", "KC"]])})
    assert legal(env) == {"2>3"}
    play(env, "2>3")
    assert "resign" in legal(env)


def test_every_card_of_two_packs_is_as_likely_to_be_dealt_to_every_slot():
    deals = 5200
    batch = gym.make_vec(SPIDER, deals, observation="compact")
    batch.reset(options={"deal": np.arange(deals)})
    decks = batch.engine.records["deck"]
    counts = (decks[:, :, None] == GAMES[SPIDER].pack.codes).sum(0)
    expected = deals / 104
    assert ((counts - expected) ** 2 / expected).mean() == pytest.approx(1, abs=0.06)


def test_a_game_keeps_nothing_of_the_one_before_it():
    env = gym.make(SPIDER).unwrapped
    env.reset(options={"deal": 0})
    fresh = env.save_state().table
    play(env, min(legal(env)))
    env.reset(options={"deal": 0})
    assert env.save_state().table == fresh


def test_a_saved_game_whose_last_moved_card_is_no_card_is_refused():
    env = gym.make(SPIDER).unwrapped
    env.reset(seed=0)
    damaged = env.engine.records.copy()
    damaged["moved"] = 200
    with pytest.raises(ValueError, match="damaged"):
        env.restore_state(env.save_state()._replace(table=damaged.tobytes()))


@pytest.mark.parametrize(
    ("base", "members", "fault"),
    [
        (FortyThieves, {"can_move": Rules.can_move}, "`can_move`, but its moves name a pile.*`can_shift_many"),
        (FortyThieves, {"move_card": Rules.move_card}, "`move_card`, but its moves name a pile.*`shift_many"),
        (UpAndUpWinnable, {"packs": 2}, "inherits the `shuffle` of UpAndUpWinnable"),
    ],
)
def test_what_cannot_work_with_two_packs_is_refused(base, members, fault):
    with pytest.raises(RulesError, match=fault):
        register(type("Unworkable", (base,), {"id": "Unworkable-v0", **members}))
