"""A user's agent goes wherever ours do."""

import json
import re
import sys
import threading

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import FrameStackObservation, NormalizeObservation, TransformAction
from stable_baselines3.common.vec_env import VecFrameStack

from command_line import run_command
from helpers import NARROW
from patience_agents import Player, benchmark, compare, evaluate, load_agent, sweep
from patience_agents.practice.table import PracticeTable

ACES = "AcesUp-v0"
STUDY = {"deals": 20, "env_options": NARROW, "progress": False}


def by_features(observation, mask):
    """Depends on every number that it is shown."""
    legal = np.flatnonzero(mask)
    weighted = np.ravel(observation) * np.arange(1, observation.size + 1)
    return legal[int(1000 * np.abs(weighted).sum(dtype=float)) % len(legal)]


def normalised(env):
    env = NormalizeObservation(env)
    env.obs_rms.mean[:] = 0.25
    env.update_running_mean = False
    return env


def plain_scores(wrap, deals, **options):
    env = wrap(gym.make(ACES, **NARROW, **options))
    scores = []
    for deal in range(deals):
        (seen, info) = env.reset(options={"deal": deal})
        over = False
        while not over:
            seen, _, over, _, info = env.step(by_features(seen, info["action_mask"]))
        scores.append(info["score"])
    return scores


def test_agents_with_their_own_inputs_share_a_table_and_score_as_in_a_plain_loop():
    def stacked(env):
        return FrameStackObservation(env, 3, padding_type="zero")

    cases = {
        "compact": (
            Player(by_features, observation="compact"),
            plain_scores(lambda env: env, 9, observation="compact"),
        ),
        "stacked": (Player(by_features, wrappers=[stacked]), plain_scores(stacked, 9)),
        "vec": (Player(by_features, vec_wrappers=[lambda envs: VecFrameStack(envs, 3)]), plain_scores(stacked, 9)),
        "normalised": (Player(by_features, wrappers=[normalised]), plain_scores(normalised, 9)),
        "halved": (
            Player(by_features, preprocess=lambda batch: batch / 2),
            plain_scores(lambda env: gym.wrappers.TransformObservation(env, lambda seen: seen / 2, None), 9),
        ),
    }
    result = compare({name: player for name, (player, _) in cases.items()}, ACES, 9, NARROW)
    for name, (player, expected) in cases.items():
        assert result.evaluations[name].games["score"].tolist() == expected, name
        assert evaluate(player, ACES, 9, NARROW, batch_size=2).games["score"].tolist() == expected, name
    with pytest.raises(ValueError, match="not actions"):
        evaluate(Player(by_features, wrappers=[lambda env: TransformAction(env, lambda action: 17, None)]), ACES, 2)


def test_a_player_chooses_whether_to_sample():
    result = compare({"best": "ppo", "sampled": Player("ppo", deterministic=False)}, ACES, 100)
    assert np.array_equal(result.evaluations["sampled"].games, evaluate("ppo", ACES, 100, deterministic=False).games)
    assert len(parted := result.parting_deals("best", "sampled", by="score"))
    assert result.game("sampled", parted.index[0]).moments[-1].score == parted["sampled score"].iloc[0]


class Batched:
    def __init__(self, answer):
        self.answer = answer

    def predict(self, observations, action_masks):
        return [self.answer(*row) for row in zip(observations, action_masks, strict=True)], None


@pytest.mark.parametrize("workers", [1, 2])
def test_a_faulty_agent_is_named_with_the_deal_and_the_others_are_kept(workers, tmp_path):
    seventh = gym.make(ACES).reset(options={"deal": 7})[0]

    def failing(then):
        return lambda seen, mask: then() if np.array_equal(seen, seventh) else mask.argmax()

    lock = threading.Lock()
    agents = {
        "sound": lambda view: view.moves[0],
        "raises": failing(lambda: 1 / 0),
        "exits": failing(lambda: sys.exit("enough")),
        "nonsense": failing(lambda: None),
        "locked": lambda seen, mask: lock and mask.argmax(),
    }
    outcome = benchmark(ACES, agents=agents, out=tmp_path, workers=workers, **STUDY)
    failures = {failure.split()[0]: failure for failure in outcome.failures}
    assert "ZeroDivisionError: division by zero, on deal 7" in failures["raises"]
    assert "SystemExit: enough" in failures["exits"]
    assert failures["nonsense"].endswith("on deal 7")
    assert workers == 1 or "cannot be sent to a worker" in failures["locked"]
    saved = json.loads((tmp_path / "results.json").read_text())
    assert [row["agent"] for row in saved] == (["sound", "locked"] if workers == 1 else ["sound"])
    for then in (lambda: 1 / 0, lambda: 99):
        with pytest.raises((ZeroDivisionError, ValueError), match="on deal 7"):
            evaluate(Batched(failing(then)), ACES, 20)


def test_an_agent_in_a_module_is_named_in_a_sweep_or_on_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "own_policy.py").write_text("def policy(view):\n    return view.moves[0]\n")
    plan = f'games = "{ACES}"\nagents = "own_policy:policy"\ndeals = 5'
    (tmp_path / "plan.toml").write_text(plan)
    assert [row["agent"] for row in sweep("plan.toml", workers=1, progress=False).rows] == ["own_policy:policy"]
    assert (
        "cannot import the agent own_policy:polcy" in run_command("benchmark", ACES, "--agents", "own_policy:polcy")[2]
    )


class Lookup(dict):
    """A policy that has learned nothing yet, and so is falsy."""

    def __call__(self, view):
        return self.get(view.piles, view.moves[0])


def both_runners(agents, tmp_path, **more):
    yield lambda: compare(agents, ACES, 20, NARROW, **more)
    yield lambda: benchmark(ACES, agents=agents, out=tmp_path, workers=1, **STUDY, **more)


def test_unusual_agents_names_and_seeds_each_keep_their_row(tmp_path):
    seeded = [Player("greedy", seed=seed) for seed in np.array([7, 9])]
    agents = {"": Lookup(), "greedy": lambda view: view.moves[-1], "seeded": seeded}
    first, last = (
        evaluate(agent, ACES, 20, NARROW).mean_score for agent in (lambda view: view.moves[0], agents["greedy"])
    )
    for run in both_runners(agents, tmp_path, seed=np.int64(3)):
        result = run()
        rows = json.loads(json.dumps(result.rows))
        assert [(row["agent"], row["seed"]) for row in rows] == [
            ("", None),
            ("greedy", None),
            ("seeded", 7),
            ("seeded", 9),
        ]
        assert [row["mean_score"] for row in rows[:2]] == [first, last]
        assert "under 4 seeds: the mean" in str(result)
    alone = benchmark(ACES, agents={"greedy": agents["greedy"]}, out=tmp_path / "alone", workers=1, **STUDY)
    assert alone.rows[0]["score_diff"] == last - evaluate("greedy", ACES, 20, NARROW).mean_score


def test_two_rows_with_one_name_are_refused(tmp_path):
    for run in both_runners({"a": ["greedy", "random"], "a (seed 0)": "random"}, tmp_path):
        with pytest.raises(ValueError, match=r"a \(seed 0\) on AcesUp-v0.* is listed twice"):
            run()
    with pytest.raises(ValueError, match="listed twice"):
        benchmark(ACES, agents={"a": Player("greedy", seed=0), "a (seed 0)": "random"}, out=tmp_path, **STUDY)


def test_an_evaluation_is_replayed_on_the_observation_that_it_was_played_on():
    played = evaluate(by_features, ACES, 5, NARROW | {"observation": "compact"})
    games = [compare({"f": played}).game("f", deal) for deal in range(5)]
    assert [game.moments[-1].score for game in games] == played.games["score"].tolist()


def test_any_agent_can_give_the_hints_and_is_measured_by_its_own_play():
    table = PracticeTable(ACES, {"deal": 0}, {})
    table.adviser = lambda view: "deal" if "deal" in view.moves else view.moves[0]
    dealing = table.respond("hint")
    table.adviser = load_agent("ppo", ACES)
    assert dealing.startswith("Hint: deal. Played out by this agent on 64 guesses")
    scores = [float(re.search(r"score of ([\d.]+\d)", hint)[1]) for hint in (dealing, table.respond("hint"))]
    assert scores[0] < 15 < 30 < scores[1]
