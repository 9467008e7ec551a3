"""A user's agent goes wherever ours do."""

import json
import sys
import threading

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import FrameStackObservation, NormalizeObservation, TransformAction
from stable_baselines3.common.vec_env import VecFrameStack

from helpers import NARROW
from patience_agents import Player, benchmark, compare, evaluate, sweep
from patience_agents.practice.table import PracticeTable

ACES = "AcesUp-v0"
STUDY = {"deals": 20, "env_options": NARROW, "progress": False}


def by_features(observation, mask):
    """Depends on every number that it is shown."""
    legal = np.flatnonzero(mask)
    return legal[
        int(1000 * np.abs(np.ravel(observation) * np.arange(1, observation.size + 1)).sum(dtype=float)) % len(legal)
    ]


def normalised(env):
    env = NormalizeObservation(env)
    env.obs_rms.mean[:], env.update_running_mean = 0.25, False
    return env


def plain_scores(wrap, deals, **options):
    env, scores = wrap(gym.make(ACES, **NARROW, **options)), []
    for deal in range(deals):
        (seen, info), over = env.reset(options={"deal": deal}), False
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
        "nonsense": failing(lambda: None),
        "locked": lambda seen, mask: lock and mask.argmax(),
    }
    outcome = benchmark(ACES, agents=agents, out=tmp_path, workers=workers, **STUDY)
    failures = {failure.split()[0]: failure for failure in outcome.failures}
    assert "ZeroDivisionError: division by zero, on deal 7" in failures["raises"]
    assert failures["nonsense"].endswith("on deal 7")
    assert workers == 1 or "cannot be sent to a worker" in failures["locked"]
    saved = json.loads((tmp_path / "results.json").read_text())
    assert [row["agent"] for row in saved] == ["sound", "locked"][: 3 - workers]
    for then in (lambda: 1 / 0, lambda: 99):
        with pytest.raises((ZeroDivisionError, ValueError), match="on deal 7"):
            evaluate(Batched(failing(then)), ACES, 20)


def test_resuming_plays_a_changed_agent_again_and_no_other(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(choice, *flags):
        (tmp_path / "own_policy.py").write_text(f"PLACE = {choice}\ndef policy(view):\n    return view.moves[PLACE]\n")
        sys.modules.pop("own_policy", None)
        options = "--set", "lone_moves=false", "--deals", 30, "--workers", 1, "--json"
        status, output, errors = cli("benchmark", ACES, "--agents", "greedy,own_policy:policy", *options, *flags)
        assert status == 0, errors
        return json.loads(output)[1]["mean_score"], "own_policy:policy is not as it was" in errors

    first, _ = run(0)
    assert run(0, "--resume") == (first, False)
    assert run(-1, "--resume") == (
        evaluate(lambda view: view.moves[-1], ACES, 30, {"lone_moves": False}).mean_score,
        True,
    )
    plan = f'games = "{ACES}"\nagents = "own_policy:policy"\ndeals = 5\nfirst_deal = 0\n[options]\navoid_loops = true'
    (tmp_path / "plan.toml").write_text(plan)
    assert [row["agent"] for row in sweep("plan.toml", workers=1, progress=False).rows] == ["own_policy:policy"]
    assert "cannot import the agent own_policy:polcy" in cli("benchmark", ACES, "--agents", "own_policy:polcy")[2]


def test_any_agent_can_give_the_hints():
    table = PracticeTable(ACES, {"deal": 0}, {})
    table.adviser = lambda view: "deal"
    assert table.respond("hint").startswith("Hint: deal. That deals from the stock. Played out greedily")
