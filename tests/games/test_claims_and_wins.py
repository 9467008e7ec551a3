"""The solver checks what a game claims before it relies on it, and all ask the game whether it is won."""

import gymnasium as gym
import numpy as np
import pytest

from patience_agents import evaluate, solve
from patience_agents.training.learners.ppo import MoveLearner
from patience_agents.training.recipe import make_recipe
from patience_gym import Position, Rules, RulesError, Simulator, register
from patience_gym.rules import DEAL, DISCARD, KING, SHIFT, rank, suit


@register
class Lopsided(Rules):
    """Only with the stock gone, and all but one card too, does the first pile differ: no random deal gets there."""

    id = "Lopsided-v0"
    piles = 3
    perfect_score = 52
    moves = (DISCARD, SHIFT)
    piles_alike = True

    def can_discard(self, table, pile):
        return pile == 0 and table.discarded >= 50

    def can_shift(self, table, source, target):
        return table.is_empty(target)


@register
class Suited(Rules):
    id = "Suited-v0"
    piles = 3
    perfect_score = 52
    moves = (DISCARD, DEAL)
    suits = "ignored"

    def can_discard(self, table, pile):
        return suit(table.top(pile)) > 0


@pytest.mark.parametrize(
    ("game", "start", "claim"),
    [(Lopsided, {"position": Position(["", "2C 3C", ""])}, "piles_alike = True"), (Suited, {"deal": 0}, '"ignored"')],
    ids=["piles", "suits"],
)
def test_the_solver_refuses_a_false_claim(game, start, claim):
    with pytest.raises(RulesError, match=f"{claim}, but its rules tell them apart at Position"):
        solve(game.id, **start)


@register
class SoFar(Rules):
    """It is won by clearing all that has been dealt, so what a win scores differs from game to game."""

    id = "SoFar-v0"
    piles = 2
    moves = (DISCARD, DEAL)

    def can_discard(self, table, pile):
        return rank(table.top(pile)) < KING

    def perfect_score(self, table):
        return 52 - table.stock

    def ends_early(self, table):
        return table.stock <= 48 and table.is_empty(0) and table.is_empty(1)


def test_the_solver_finds_a_win_that_scores_other_than_the_starts_perfect_score():
    rest = [rank + suit for rank in "A3456789TJQK" for suit in "CDHS"]
    won = solve(SoFar.id, deck=["2C", "2D", "2H", "2S", *rest])
    lost = solve(SoFar.id, position=Position(["KC", "2C"], "3C"))
    assert (won.status, won.best_score >= 4, lost.status, lost.proven) == ("won", True, "lost", True)


def test_ppo_is_paid_for_every_win():
    learner = MoveLearner(make_recipe(SoFar.id, "ppo", 20_000, env_options={"reward": "win"}), "cpu")
    envs = learner.env
    rng = np.random.default_rng(0)
    paid = []
    scores = set()
    for _ in range(60):
        step = envs.engine.step((envs.action_masks() * rng.random(envs.engine.masks.shape)).argmax(axis=1), True)
        paid.append(np.array_equal(envs.pay(step), step.won))
        scores |= set(step.scores[step.won])
    assert all(paid)
    assert len(scores) > 2


def test_an_interval_is_not_cut_at_the_first_deals_perfect_score():
    row = evaluate("random", SoFar.id, 200).row()
    assert 2 < row["score_ci_low"] < row["mean_score"] < row["score_ci_high"]


def test_a_win_that_has_been_paid_is_not_paid_again():
    env = gym.make("AcesUp-v0", reward="win")
    simulator = Simulator("AcesUp-v0", reward="win")
    seen = env.reset(options={"position": Position(["AC AD", "", "AH", "AS"])})[0]
    paid = []
    for move in map(simulator.action_names.index, ("1>2", "end")):
        states, rewards, _ = simulator.step(simulator.from_observations(seen), [move])
        paid += [simulator.afterstates(seen).rewards.sum(), rewards[0]]
        seen = env.step(move)[0]
    assert (paid, simulator.play_out(states).won[0]) == ([1, 1, 0, 0], True)
