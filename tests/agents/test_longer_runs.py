"""Validation, callbacks, and runs that begin where another ended."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file

from patience_agents import evaluate, load_agent, train

GAME = "UpAndUp-v0"
FEW = {"cards": 20}
ALGORITHMS = pytest.mark.parametrize("algo", ["ppo", "ppo-mlp", "planner"])


def run(folder, game=GAME, **given):
    return train(game, folder, progress=False, **given)


def same_weights(first, second):
    ours, theirs = (load_file(folder / "weights.safetensors") for folder in (first, second))
    return all(np.allclose(ours[name], theirs[name], rtol=0, atol=1e-6) for name in ours)


@ALGORITHMS
def test_validation_changes_no_weight_and_is_what_evaluate_finds(algo, tmp_path):
    seen = []
    recipe = {"algo": algo, "steps": 3000, "env_options": FEW}
    watched = run(tmp_path / "watched", validation_deals=30, callback=seen.append, **recipe)
    unwatched = run(tmp_path / "unwatched", validation_deals=0, **recipe)
    assert (watched / "weights.safetensors").read_bytes() == (unwatched / "weights.safetensors").read_bytes()
    assert len(seen) == 10
    assert load_agent(watched, GAME, FEW).validation == tuple(seen)
    assert seen[-1]["mean_score"] == evaluate(watched, GAME, range(2**31, 2**31 + 30), FEW).mean_score


def test_a_callback_can_end_a_run_which_can_then_go_further(tmp_path):
    def steps_done():
        return json.loads((tmp_path / "run.json").read_text())["steps_done"]

    run(tmp_path, steps=5000, callback=lambda point: point["steps"] >= 1000)
    stopped = steps_done()
    before = load_agent(tmp_path, GAME)
    assert 1000 <= stopped < 2000
    with pytest.raises(ZeroDivisionError):
        run(tmp_path, more_steps=20_000, callback=lambda point: 1 / 0)
    assert steps_done() == stopped, "the finished run stays until the longer one is whole"
    for _ in range(2):
        run(tmp_path, more_steps=20_000, resume=True)
    after = load_agent(tmp_path, GAME)
    assert stopped + 20_000 <= steps_done() < stopped + 23_000
    assert after.validation[:2] == before.validation
    assert not np.array_equal(after.network.first, before.network.first)
    with pytest.raises(ValueError, match="use start_from"):
        run(tmp_path, more_steps=100, env_options=FEW)


@ALGORITHMS
def test_a_run_starts_from_anothers_weights_across_options_and_ids(algo, tmp_path):
    shape = {"layers": [8, 4]} | ({"features": "tuned"} if algo == "ppo" else {})
    source = run(tmp_path / "easy", "UpAndUpWinnable-v0", algo=algo, steps=1000, env_options=FEW, settings=shape)
    frozen = {"steps": 100, "settings": {"learning_rate": 0}, "validation_deals": 0}
    assert same_weights(source, run(tmp_path / "whole", start_from=source, **frozen))
    (source / "checkpoint.safetensors").unlink()
    assert same_weights(source, run(tmp_path / "weights only", start_from=source, **frozen))
    shutil.rmtree(source)
    run(tmp_path / "whole", resume=True)


def test_weights_that_do_not_fit_are_refused_before_anything_is_written(tmp_path):
    source = run(tmp_path / "aces", "AcesUp-v0", start_from="ppo-mlp", steps=100, validation_deals=0)
    for given, cause in (({}, "do not fit: relabelled.0.weight has shape"), ({"algo": "ppo"}, "a run of ppo-mlp")):
        with pytest.raises(ValueError, match=cause):
            run(tmp_path / "other", start_from=source, **given)
    assert not (tmp_path / "other").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "algo"),
    [
        ("TrustyTwelve-v0", "ppo"),
        ("UpAndUpWinnable-v0", "ppo"),
        ("FiringSquad-v0", "ppo"),
        ("UpAndUpStock-v0", "ppo-mlp"),
    ],
)
def test_a_short_run_from_good_weights_stays_within_two_points_of_them(game, algo, tmp_path):
    tuned = run(tmp_path, game, start_from=algo, steps=200_000, validation_deals=0)
    deals = range(2**31, 2**31 + 10_000)
    assert evaluate(tuned, game, deals).win_rate > evaluate(algo, game, deals).win_rate - 0.02
