"""Looking past unseen cards, and the best blind play that it is measured against."""

import json
from functools import cache
from itertools import permutations

import gymnasium as gym
import numpy as np
import pytest

from model import AcesUp
from patience_agents import benchmark, compare, load_agent, sweep, train
from patience_agents.algorithms.records import ALGORITHMS
from patience_agents.solving.blind import best_blind_chances
from patience_agents.training.recipe import make_recipe
from patience_gym import Position, Simulator

ACES, STOCK = "AcesUp-v0", "UpAndUpStock-v0"
LOW_CARDS = [rank + suit for rank in "2579QK" for suit in "CDHS"]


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


def test_with_all_its_effort_the_planner_gives_nothing_away_from_eight_cards():
    starts = [endgame(seed, 4, 8) for seed in range(40)]

    def chances_left(effort):
        agent, env, ends = (
            load_agent("planner", ACES, settings={"effort": effort, "held_discards": 4}),
            gym.make(ACES),
            [],
        )
        agent.judge = agent.judge._replace(worth=np.eye(8)[0])  # near misses count for nothing
        for start, compact in zip(starts, observed(*starts), strict=True):
            mask = env.reset(options={"position": start})[1]["action_mask"]
            for action in agent.outlook(compact, mask)[0][:-1]:
                env.step(action)
            ends.append(env.unwrapped.position)
        return best_chances(*ends, dealing=True)

    best = best_chances(*starts)
    assert chances_left(1e29) == pytest.approx(best, abs=1e-6)
    assert (chances_left(0) < best - 1e-3).any()


@pytest.mark.slow
def test_looking_ahead_wins_more_games_with_a_stock():
    agents = {str(effort): load_agent("planner", STOCK, settings={"effort": effort}) for effort in (0, 100_000)}
    assert compare(agents, STOCK, range(2**31, 2**31 + 6000)).difference("100000", "0").win_rate.low > 0


def test_effort_can_be_set_after_training(tmp_path):
    run = train(STOCK, tmp_path / "run", algo="planner", steps=500, settings={"effort": 7}, progress=False)
    assert [load_agent(run, STOCK, settings=given).settings["effort"] for given in (None, {"effort": 9})] == [7, 9]
    for agent, settings, cause in (
        (run, {"effort": -1}, "effort must be greater than or equal to 0"),
        ("planner", {"efort": 1}, "did you mean 'effort'"),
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
    assert [one.player.judge.effort for one in played.evaluations.values()] == [0, 5000]


@pytest.mark.parametrize(("game", "asked"), [(ACES, {"pretrained": True}), (STOCK, {"steps": 500})])
def test_a_study_that_names_no_effort_resumes_with_none(game, asked, tmp_path):
    """The first release had no such setting."""
    asked = asked | {"agents": ["planner"], "deals": 60, "workers": 1, "progress": False}
    begun = benchmark(game, out=tmp_path / "old", settings={"effort": 0}, **asked).rows
    assert "effort" not in json.dumps(json.loads((tmp_path / "old/study.json").read_text())["request"])
    assert benchmark(game, out=tmp_path / "old", resume=True, **asked).rows == begun
    assert benchmark(game, out=tmp_path / "new", **asked).rows[0]["mean_score"] != begun[0]["mean_score"]


def test_what_it_learns_does_not_depend_on_the_threads_that_play():
    def learned(threads):
        learner = ALGORITHMS["planner"].new_learner(make_recipe(STOCK, "planner", 100_000), "cpu")
        learner.threads = threads
        learner.update()
        return learner.weights()

    np.testing.assert_equal(learned(1), learned(3))
