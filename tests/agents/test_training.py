"""`train`, and the run folders that it writes."""

import csv
import json
import pickle
import random
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from helpers import FIXTURES
from patience_agents import compare, evaluate, load_agent, train
from patience_agents.players.names import SHIPPED, AgentName, parse_agent_name
from patience_agents.storage.checkpoint import WEIGHTS, Checkpoint
from patience_agents.training.algorithms import ALGORITHMS
from patience_agents.training.recipe import make_recipe
from patience_agents.training.run_folder import open_run
from patience_gym import GAMES

GAME = "UpAndUpStock-v0"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return train(GAME, tmp_path_factory.mktemp("run"), steps=4000, seed=3, checkpoint_every=1000, progress=False)


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


@pytest.mark.parametrize(
    ("algo", "settings", "game", "steps"),
    [
        ("ppo", {}, GAME, 120_000),
        ("ppo", {}, "AcesUp-v0", 150_000),
        ("ppo", {"features": "generic"}, "UpAndUpWinnable-v0", 60_000),
        ("ppo-mlp", {}, "AcesUp-v0", 150_000),
        ("planner", {}, GAME, 150_000),
        ("planner", {"determinizations": 16, "games": 16}, GAME, 40_000),
    ],
)
@pytest.mark.slow
def test_each_trainer_learns(tmp_path, algo, settings, game, steps):
    """Against the same network with no updates, since its design alone might beat random play."""
    quietly = {"algo": algo, "validation_deals": 0, "progress": False}
    trained = train(game, tmp_path / "trained", steps=steps, settings=settings, **quietly)
    still = {name: value for name, value in settings.items() if name != "games"} | {"learning_rate": 0}
    untrained = train(game, tmp_path / "untrained", steps=100, settings=still, **quietly)
    before, after, chance = compare({"before": untrained, "after": trained, "random": "random"}, game, 1000).rows
    assert after["score_ci_low"] > max(before["score_ci_high"], chance["score_ci_high"]) + 1


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_weights_follow_from_the_seed_alone_wherever_a_run_stops(tmp_path, algo):
    def crash(result):
        if result["steps"] > 2000:
            raise KeyboardInterrupt

    def weights(folder, **arguments):
        train(GAME, tmp_path / folder, algo=algo, steps=5000, progress=False, **arguments)
        return Checkpoint.from_bytes((tmp_path / folder / "checkpoint.safetensors").read_bytes(), folder).weights

    whole = weights("whole")
    with pytest.raises(KeyboardInterrupt):
        weights("pieces", callback=crash)
    pieces = weights("pieces", checkpoint_every=700, resume=True)
    other = weights("other", seed=1)
    assert all((whole[name] == pieces[name]).all() for name in whole)
    assert not any((whole[name] == other[name]).all() for name in whole)


def test_a_name_is_parsed_into_its_parts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("mine", "odd@Golf-v0", "greedy"):
        Path(folder).mkdir()
        Path(folder, WEIGHTS).touch()
    Path("final.zip").touch()
    expected = [
        AgentName("greedy", "baseline", "greedy"),
        AgentName("math:sqrt", "attribute", "math:sqrt"),
        AgentName("ppo", "shipped", "ppo", SHIPPED / GAME / "ppo" / WEIGHTS),
        AgentName("ppo@Golf-v0", "shipped", "ppo", SHIPPED / "Golf-v0/ppo" / WEIGHTS, "Golf-v0"),
        AgentName("mine@Golf-v0+a.b:c", "run", "mine", Path("mine", WEIGHTS), "Golf-v0", "a.b:c"),
        AgentName("odd@Golf-v0", "run", "odd@Golf-v0", Path("odd@Golf-v0", WEIGHTS)),
        AgentName("final", "model", "final", Path("final.zip")),
    ]
    assert [parse_agent_name(name.text, GAMES[GAME]) for name in expected] == expected
    assert parse_agent_name(Path("greedy"), GAMES[GAME]).kind == "run"
    with pytest.raises(ValueError, match="unknown agent"):
        parse_agent_name("x" * 5000, GAMES[GAME])


def test_a_runs_files_are_enough_to_repeat_it_and_tensorboard_shows_its_curve(run, tmp_path):
    manifest = json.loads((run / "run.json").read_text())
    request = manifest["request"]
    again = train(request.pop("env"), tmp_path / "again", progress=False, **request)
    assert (again / "weights.safetensors").read_bytes() == (run / "weights.safetensors").read_bytes()
    assert manifest["versions"]["torch"].startswith(torch.__version__.partition("+")[0])
    rows = list(csv.DictReader((run / "curve.csv").read_text().splitlines()))
    events = EventAccumulator(str(run / "tensorboard")).Reload()
    for column in ("win_rate", "mean_score", "truncated", "steps_per_second"):
        logged = events.Scalars(f"train/{column}")
        assert [event.step for event in logged] == [int(row["steps"]) for row in rows]
        assert [event.value for event in logged] == pytest.approx([float(row[column]) for row in rows])


def test_a_run_is_replaced_only_when_asked(run):
    (run / "notes.txt").write_text("mine")
    before = (run / "weights.safetensors").read_bytes()
    for arguments, cause in (({}, "--overwrite"), ({"overwrite": True, "steps": 0}, "steps must be")):
        with pytest.raises(ValueError, match=cause):
            train(GAME, run, **{"steps": 100, **arguments})
    assert (run / "weights.safetensors").read_bytes() == before
    train(GAME, run, steps=100, overwrite=True, progress=False)
    assert (run / "weights.safetensors").read_bytes() != before
    assert (run / "notes.txt").read_text() == "mine"


def test_files_from_elsewhere_are_never_replaced(tmp_path):
    (tmp_path / "tensorboard").mkdir()
    with pytest.raises(ValueError, match="not from an earlier command"):
        train(GAME, tmp_path, steps=100, overwrite=True)
    assert (tmp_path / "tensorboard").is_dir()


@pytest.mark.parametrize("algo", ["ppo", "ppo-mlp"])
def test_a_learner_that_aims_at_wins_is_paid_nothing_for_lost_games(algo):
    def payments(reward):
        recipe = make_recipe("UpAndUp-v0", algo, 20_000, env_options={"reward": reward})
        learner = recipe.algorithm.new_learner(recipe, "cpu")
        learner.update()
        return learner.algorithm.rollout_buffer.rewards

    assert not payments("win").any()
    assert payments("score").any()


def test_resuming_with_other_settings_names_the_difference(run):
    with pytest.raises(ValueError, match=r"seed was 3 and is now 4; gamma was 0\.995 and is now 0\.5"):
        train(GAME, run, seed=4, settings={"gamma": 0.5}, resume=True)


def test_two_runs_cannot_share_a_folder(tmp_path):
    with (
        open_run(tmp_path, make_recipe(GAME), resume=False, overwrite=False),
        pytest.raises(ValueError, match="another command"),
    ):
        train(GAME, tmp_path, overwrite=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"algo": "dqn"}, "unknown algorithm"),
        ({"settings": {"learning_rat": 1}}, "did you mean 'learning_rate'"),
        ({"settings": {"layers": [64]}}, "list of 2"),
        ({"settings": {"gamma": 2}}, "at most 1"),
        ({"settings": {"learning_rate": float("nan")}}, "learning_rate must be a finite number"),
        (
            {"algo": "planner", "settings": {"features": "generic", "determinizations": 16}},
            "`determinizations` would change nothing",
        ),
        (
            {"algo": "planner", "settings": {"features": "generic", "held_discards": 1}},
            "`held_discards` would change nothing",
        ),
        ({"seed": -1}, "seed must be"),
        ({"device": "tpu"}, "unknown device"),
    ],
)
def test_bad_requests_leave_no_folder(tmp_path, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        train(GAME, tmp_path / "run", **arguments)
    assert not (tmp_path / "run").exists()


def test_a_missing_gpu_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ValueError, match="no CUDA device"):
        train(GAME, tmp_path, device="cuda")


def test_weights_fit_only_their_game_and_options(run):
    with pytest.raises(ValueError, match=f"trained for {GAME}, not UpAndUp-v0"):
        load_agent(run, "UpAndUp-v0")
    with pytest.raises(ValueError, match=r"trained with the options .*52.*20"):
        load_agent("ppo", "UpAndUp-v0", {"cards": 20})
    with pytest.raises(ValueError, match="did you mean 'greedy'"):
        load_agent("gredy", GAME)


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("weights.safetensors", lambda content: content[:-100], "is damaged"),
        ("weights.safetensors", lambda content: content[:-1] + bytes([content[-1] ^ 1]), "checksum"),
        ("weights.safetensors", lambda content: b"", "is damaged"),
        (
            "weights.safetensors",
            lambda content: content.replace(b'format\\": 1', b'format\\": 9'),
            "format 9.*upgrade",
        ),
        ("run.json", lambda content: content[:50], "is damaged"),
        ("run.json", lambda content: content.replace(b'"format": 1', b'"format": 2'), "format 2.*upgrade"),
        ("run.json", lambda content: content.replace(b'"seed": 3', b'"seed": 4'), "disagree"),
        ("curve.csv", lambda content: content.replace(b",1\n", b",2\n"), "format 2.*upgrade"),
    ],
)
def test_damaged_and_newer_files_are_refused(run, file, damage, cause):
    (run / file).write_bytes(damage((run / file).read_bytes()))
    with pytest.raises(ValueError, match=cause):
        load_agent(run, GAME)


@pytest.mark.parametrize("stored", sorted((FIXTURES / "format-1").glob("*-run")), ids=lambda path: path.name)
def test_stored_runs_still_resume(stored, tmp_path, capsys):
    folder = shutil.copytree(stored, tmp_path / "run")
    game = json.loads((folder / "run.json").read_text())["request"]["env"]
    train(game, folder, resume=True, progress=False)
    assert int(capsys.readouterr().err.split("resuming from step ")[1].split()[0]) > 0
    assert evaluate(folder, game, 10).illegal_moves == 0


def test_stored_weights_still_give_the_figures_that_they_did():
    seen, _ = gym.make(GAME).reset(options={"deal": 1})
    (chances,) = load_agent(FIXTURES / "format-1/trained", GAME).probabilities(seen)
    expected = [0.1423, 0.1423, 0.1429, 0.1429, 0.1421, 0.1455, 0.1421]
    assert chances[[3, 6, 10, 16, 50, 86, 90]] == pytest.approx(expected, abs=1e-4)


def test_training_leaves_the_global_generators_as_they_were(tmp_path):
    before = pickle.dumps((random.getstate(), np.random.get_state(), torch.get_rng_state().tolist()))  # noqa: NPY002
    train(GAME, tmp_path, steps=100, progress=False)
    assert before == pickle.dumps((random.getstate(), np.random.get_state(), torch.get_rng_state().tolist()))  # noqa: NPY002


def test_a_specialist_that_takes_too_many_turns_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("patience_agents.training.learners.planner.MAX_TURNS", 3)
    with pytest.raises(ValueError, match="within 3 turns"):
        train("AcesUp-v0", tmp_path, algo="planner", steps=64, progress=False)
