"""Nothing that an agent or the simulator works out may depend on the order of the unseen cards.

Ordinary observations are equal for any order, so comparing the answers to those would prove nothing. These tests offer
the true order wherever faulty code could pick it up: in an open observation, and in every new record.
"""

from contextlib import contextmanager

import gymnasium as gym
import numpy as np
import pytest

from helpers import count_peeks, random_moments, with_unseen_reversed
from patience_agents import RolloutAgent, load_agent
from patience_agents.players.baselines import GreedyAgent
from patience_gym import Game, Simulator

ACES = "AcesUp-v0"
STOCK = "UpAndUpStock-v0"
KLONDIKE = "Klondike-v0"


@contextmanager
def deck_in_new_records(env):
    """New records come with this environment's deck in place of a blank one."""
    new_records = Game.new_records

    def with_the_deck(*arguments):
        records = new_records(*arguments)
        records["deck"] = env.unwrapped.engine.records["deck"]
        return records

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Game, "new_records", with_the_deck)
        yield


def assert_blind(game, ask):
    """`ask` takes an open and a compact observation, and returns a list of arrays. It is called along a random game."""
    env = gym.make(game, observation="open")
    twin = gym.make(game, observation="open")
    tempted = 0
    for seen in random_moments(env, 1):
        other, _ = twin.reset(options={"position": with_unseen_reversed(env)})
        compact = env.unwrapped.engine.observe(kind="compact")[0]
        with deck_in_new_records(env):
            ours = ask(seen, compact)
        with deck_in_new_records(twin):
            theirs = ask(other, compact)
        np.testing.assert_equal(ours, theirs)
        tempted += not np.array_equal(seen, other)
    assert tempted > 5


@pytest.mark.parametrize("game", [ACES, STOCK, "SweetSixteen-v0", KLONDIKE])
def test_the_order_of_unseen_cards_changes_no_guess_and_no_afterstate(game):
    simulator = Simulator(game, observation="compact")

    def ask(seen, compact):
        guess = simulator.from_observations(compact, seed=1)
        assert np.array_equal(simulator.observe(guess)[0], compact)
        return [repr(guess.positions), *simulator.afterstates(seen)]

    assert_blind(game, ask)


@pytest.mark.parametrize("game", [ACES, STOCK])
def test_rollout_is_blind(game):
    """Its mean scores would show a peek even where its move did not."""
    agent = RolloutAgent(game, samples=4)
    assert_blind(game, lambda seen, compact: [agent.action_values(seen), agent.predict(seen)[0]])


def test_the_beam_search_is_blind():
    agent = load_agent("planner", KLONDIKE)
    assert_blind(KLONDIKE, lambda seen, compact: [agent.values(seen), agent.predict(seen)[0]])


@pytest.mark.parametrize("game", [ACES, STOCK])
def test_the_order_of_unseen_cards_never_changes_a_move(name, game):
    tempted, peeks = count_peeks(load_agent(name, game), game, 3)
    assert tempted > 30
    assert peeks == 0


@pytest.mark.parametrize("game", [KLONDIKE, "TriPeaks-v0"])
@pytest.mark.parametrize("agent", ["greedy", "ppo"])
def test_the_order_of_face_down_cards_never_changes_a_move(game, agent):
    tempted, peeks = count_peeks(load_agent(agent, game), game, 3)
    assert tempted > 30
    assert peeks == 0


@pytest.mark.parametrize("leak", ["observation", "record"])
def test_an_agent_that_peeks_is_caught(leak):
    class Peeking(GreedyAgent):
        def predict(self, observation, state):
            self.hint = observation[-52:].argmax() if leak == "observation" else self.new_record()["deck"][0, -1]
            return super().predict(observation, state)

        def act(self, compact, masks, state, deterministic):
            useful = [move for move in (0, 1, 2, 3, 16) if masks[0, move]]  # the discards, and the deal
            if not useful:
                return super().act(compact, masks, state, True)
            return np.array([useful[-1] if self.hint % 2 else useful[0]])

    _, peeks = count_peeks(Peeking(ACES), ACES, 3)
    assert peeks > 0
