"""Looking past unseen cards, and the best blind play that it is measured against."""

import os
import subprocess
import sys
from functools import cache
from itertools import permutations

import gymnasium as gym
import numpy as np
import pytest
from blind_play import best_blind_chances

from helpers import random_moments
from model import AcesUp
from patience_agents import compare, load_agent, sweep, train
from patience_agents.specialists import tactics_for
from patience_agents.specialists.choices import new_turn
from patience_agents.training.algorithms import ALGORITHMS
from patience_agents.training.learners.close_calls import RIVALS, close_call_kernel
from patience_agents.training.recipe import make_recipe
from patience_gym import Position, Simulator

ACES = "AcesUp-v0"
STOCK = "UpAndUpStock-v0"
RANKS = "A23456789TJQK"
LOW_CARDS = [rank + suit for rank in "2579QK" for suit in "CDHS"]


def plan_of(agent, observation, mask):
    """The moves that a planner plans, and its chance of winning after them."""
    _, (_, (plan,)) = agent.predict(observation, action_masks=mask)
    return plan["moves"][: plan["length"]].tolist(), float(plan["chances"][0])


def endgame(seed, others, unseen):
    random = np.random.default_rng(seed)
    cards = random.permutation(["AC", "AD", "AH", "AS", *random.permutation(LOW_CARDS)[: others + unseen]]).tolist()
    return Position([cards[unseen:][pile::4] for pile in range(4)], cards[:unseen])


def observed(*positions):
    env = gym.make(ACES, observation="compact")
    return np.array([env.reset(options={"position": position})[0] for position in positions])


def best_chances(*positions, **keywords):
    return best_blind_chances(Simulator(ACES).from_observations(observed(*positions), seed=0), **keywords)


def every_deal(game):
    for dealt in permutations(game.stock, 4):
        yield AcesUp(game.piles, (*dealt, *(card for card in game.stock if card not in dealt)), False).play("deal")


@cache
def chance_by_trying_everything(game):
    dealing = np.mean([chance_by_trying_everything(after) for after in every_deal(game)] or [game.won()])
    return max([dealing, *(chance_by_trying_everything(game.play(move)) for move in game.moves() - {"deal"})])


def test_the_best_blind_chance_is_that_of_trying_everything():
    starts = [endgame(seed, 6, 4) for seed in range(40)]
    expected = [chance_by_trying_everything(AcesUp(start.piles, start.stock, lone_moves=False)) for start in starts]
    assert any(0 < chance < 1 for chance in expected)
    assert best_chances(*starts) == pytest.approx(expected, abs=1e-6)


def test_from_eight_cards_it_is_the_mean_over_every_deal():
    starts = [endgame(seed, 3, 8) for seed in range(2)]
    deals = [[after.position for after in every_deal(AcesUp(start.piles, start.stock))] for start in starts]
    expected = [best_chances(*positions).mean() for positions in deals]
    assert min(expected) > 0
    assert best_chances(*starts, dealing=True) == pytest.approx(expected, abs=1e-6)


def test_a_larger_stock_is_refused():
    with pytest.raises(ValueError, match="row 1 has more than 8 cards"):
        best_chances(endgame(0, 2, 4), endgame(0, 2, 12))


@pytest.mark.slow
def test_with_all_its_effort_the_planner_gives_nothing_away_from_eight_cards():
    starts = [endgame(seed, 4, 8) for seed in range(40)]

    def chances_left(effort):
        agent = load_agent("planner", ACES)
        only_wins = np.eye(8)[0]  # near misses count for nothing
        agent.evaluator = agent.evaluator._replace(outcome_weights=only_wins, effort=effort, held_discards=4)
        env = gym.make(ACES)
        ends = []
        for start, compact in zip(starts, observed(*starts), strict=True):
            mask = env.reset(options={"position": start})[1]["action_mask"]
            for action in plan_of(agent, compact, mask)[0][:-1]:
                env.step(action)
            ends.append(env.unwrapped.position)
        return best_chances(*ends, dealing=True)

    best = best_chances(*starts)
    assert chances_left(1e29) == pytest.approx(best, abs=1e-6)
    assert (chances_left(0.0) < best - 1e-3).any()


@pytest.mark.slow
def test_looking_ahead_wins_more_games_with_a_stock(tmp_path):
    """The shipped network has learned from looking ahead, so a briefly trained one has more to gain."""
    plain = train(STOCK, tmp_path / "run", algo="planner", steps=100_000, validation_deals=0, progress=False)
    agents = {str(effort): load_agent(plain, STOCK, settings={"effort": effort}) for effort in (0, 100_000)}
    assert compare(agents, STOCK, range(2**31, 2**31 + 3000)).difference("100000", "0").win_rate.low > 0


def test_effort_can_be_set_after_training(tmp_path):
    run = train(STOCK, tmp_path / "run", algo="planner", steps=500, settings={"effort": 7000}, progress=False)
    assert load_agent(run, STOCK).settings["effort"] == 7000
    assert load_agent(run, STOCK, settings={"effort": 9000}).settings["effort"] == 9000
    for agent, settings, cause in (
        (run, {"effort": -1}, "effort must be greater than or equal to 0"),
        ("planner", {"efort": 1}, "'efort': in UpAndUpStock-v0 it takes effort"),
        ("planner", {"layers": [8, 8]}, "unknown planner setting 'layers'"),
        ("ppo", {"effort": 1}, "ppo takes no settings"),
        ("math:sqrt", {"effort": 1}, "math:sqrt takes no settings"),
    ):
        with pytest.raises(ValueError, match=cause):
            load_agent(agent, STOCK, settings=settings)


def test_a_sweep_varies_the_shipped_planners_effort(tmp_path):
    plan = f'games = "{STOCK}"\nagents = "planner"\npretrained = true\ndeals = 9\nfirst_deal = 0'
    (tmp_path / "plan.toml").write_text(plan + "\n[settings]\neffort = [0, 5000]")
    (played,) = sweep(tmp_path / "plan.toml", tmp_path / "out", workers=1, progress=False).comparisons.values()
    assert [one.player.evaluator.effort for one in played.evaluations.values()] == [0, 5000]


def stock_positions(count):
    env = gym.make(STOCK, observation="compact")
    moments = (env.unwrapped.position for _ in random_moments(env, count))
    return [position for position in moments if len(position.stock) > 1][::-9][:count]


def records_of(position):
    env = gym.make(STOCK)
    env.reset(options={"position": position})
    return env.unwrapped.engine.records


def outlook(agent, position, moves=()):
    """The plan and the chance of winning, after these moves."""
    env = gym.make(STOCK, observation="compact")
    seen, info = env.reset(options={"position": position})
    for move in moves:
        seen, *_, info = env.step(move)
    return ([], float(info["is_success"])) if info["action_mask"][-1] else plan_of(agent, seen, info["action_mask"])


def test_its_chances_are_the_same_with_the_piles_reversed_and_every_rank_raised():
    agent = load_agent("planner", STOCK, settings={"effort": 0})
    raised = str.maketrans(RANKS, RANKS[5:] + RANKS[:5])
    agent.evaluator = agent.evaluator._replace(outcome_weights=np.eye(8)[0])
    for position in stock_positions(30):
        *piles, stock = ([card.translate(raised) for card in cards] for cards in (*position.piles, position.stock))
        assert outlook(agent, Position(piles[::-1], stock))[1] == pytest.approx(outlook(agent, position)[1], abs=1e-5)


def test_a_close_call_is_evaluated_by_the_mean_over_every_next_card():
    agent = load_agent("planner", STOCK, settings={"effort": 0})
    positions = [position for position in stock_positions(8) if outlook(agent, position)[0]]
    records = np.concatenate([records_of(position) for position in positions])
    planning = tactics_for(agent.game, "planning")
    size = len(positions)
    now, later = (new_turn(agent.rules, planning, agent.evaluator) for _ in range(2))
    features, targets = (np.zeros((size, RIVALS, width), np.float32) for width in (len(now.features), 8))
    close_call_kernel(agent.rules, planning)(
        agent.evaluator,
        now,
        later,
        16,
        records,
        np.zeros(size, np.float32),
        np.zeros(size, np.int64),
        features,
        targets,
    )

    def mean_chance(position):
        face_up, *unseen = position.stock
        plan = outlook(agent, position)[0]
        stocks = ([face_up, *unseen[cut:], *unseen[:cut]] for cut in range(len(unseen)))
        return np.mean([outlook(agent, Position(position.piles, stock), plan)[1] for stock in stocks])

    assert np.ptp(targets[:, 0, 0]) > 0.05
    assert targets[:, 0, 0] == pytest.approx([mean_chance(position) for position in positions], abs=1e-5)


@pytest.mark.slow
def test_its_kernels_stay_within_their_arrays():
    """Unchecked, a stray write passes, and crashes some later test."""
    command = [sys.executable, "-m", "pytest", __file__, "-k", "eight_cards_it_is or close_call"]
    subprocess.run(command, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}, check=True)


def test_determinizations_come_in_whole_rounds():
    with pytest.raises(ValueError, match="determinizations must be a multiple of 16, not 5"):
        make_recipe(STOCK, "planner", settings={"determinizations": 5})


@pytest.mark.parametrize("determinizations", [0, 16])
def test_what_it_learns_does_not_depend_on_the_threads_that_play(determinizations):
    def learned(threads):
        recipe = make_recipe(STOCK, "planner", 100_000, settings={"determinizations": determinizations})
        learner = ALGORITHMS["planner"].new_learner(recipe, "cpu")
        learner.threads = threads
        learner.update()
        return learner.weights()

    np.testing.assert_equal(learned(1), learned(3))
