"""What users stored with any release opens whole, and resumes. Each release wrote its own fixtures."""

import gzip
import json
import pickle
import runpy
import shutil
import tarfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

import released_files
import released_training
from command_line import run_command
from helpers import FIXTURES
from patience_agents import Budget, Comparison, MovePolicy, benchmark, evaluate, load_agent, make_vec_env, sweep, train
from patience_agents.experiments import shards
from patience_agents.players import names
from patience_agents.storage.checkpoint import Checkpoint
from patience_agents.storage.migrations import upgrade_row
from patience_agents.training.recipe import make_recipe
from patience_agents.training.segments import train_segment
from patience_gym import Position
from patience_gym.config import GameConfig
from released_files import KLONDIKE, QUIETLY, STOCK, moves_of, play_on
from released_training import ACES

FIRST = FIXTURES / "format-1"  # e2f1ea2
SECOND = FIRST / "d8c8e32"
THIRD = FIRST / "55f5a86"


def read(path):
    return json.loads(Path(path).read_text())


def pickles_of(release):
    return pickle.loads(gzip.decompress((release / "games.pickle.gz").read_bytes()))


@pytest.fixture
def enter(tmp_path, monkeypatch):
    """Makes a copy of a release's files the current folder."""
    return lambda release: monkeypatch.chdir(shutil.copytree(release, tmp_path / "release"))


@pytest.mark.parametrize("game", ["AcesUp-v0", "UpAndUp-v0", "UpAndUpWinnable-v0", "UpAndUpStock-v0"])
def test_the_first_releases_pickles_go_on_as_they_would_have(game):
    stored = pickles_of(FIRST)[game]
    state, expected = stored.pop("state")
    env = gym.make(game, avoid_loops=False)
    env.reset(seed=1)
    env.unwrapped.restore_state(pickle.loads(state))
    assert play_on(env, 3)[1] == expected
    for content, expected in stored.values():
        assert play_on(pickle.loads(content))[1] == expected


def test_the_second_releases_pickles_go_on_as_they_would_have():
    stored = pickles_of(SECOND)
    pins = read(SECOND / "behaviour.json")
    assert pickle.loads(stored["states"]).scores.tolist() == pins["scores"]
    assert play_on(pickle.loads(stored["batch"]), actions=pins["actions"])[1] == pins["without"]


@pytest.mark.parametrize("avoid_loops", [False, True])
@pytest.mark.parametrize("game", [STOCK, KLONDIKE])
def test_the_third_releases_pickles_go_on_as_they_would_have(game, avoid_loops):
    """Which moves `avoid_loops` leaves out has changed, so its masks are not pinned."""
    stored = pickles_of(THIRD)[game, avoid_loops]
    for kind in ("single", "batch", "native"):
        pins = stored[kind]
        env = pickle.loads(pins["pickle"])
        assert env.unwrapped.engine.avoids_loops == avoid_loops
        assert play_on(env, actions=pins["actions"])[1] == pins["without"]
        if not avoid_loops:
            assert play_on(pickle.loads(pins["pickle"]))[1] == pins["with masks"]

    env = gym.make(game, avoid_loops=avoid_loops).unwrapped
    env.reset(seed=0)
    env.restore_state(pickle.loads(stored["state"]["pickle"]))
    assert repr(env.position) == stored["state"]["position"]
    assert env.action_masks().any()

    states = pickle.loads(stored["states"]["pickle"])
    assert repr(states.positions) == stored["states"]["positions"]
    batch = gym.make_vec(game, len(states), avoid_loops=avoid_loops, starts=states)
    batch.reset(seed=0)
    assert set(batch.unwrapped.states.positions) <= set(states.positions)


@pytest.mark.parametrize(
    ("release", "name"),
    [(FIRST, "move-policy.zip"), (SECOND, "model.zip"), (THIRD, "move-policy.zip"), (THIRD, "plain-policy.zip")],
)
def test_stable_baselines_models_choose_as_they_did(release, name):
    assert moves_of(MaskablePPO.load(release / name)) == read(release / "behaviour.json")[name]


def test_a_policy_that_was_saved_alone_chooses_as_it_did():
    assert moves_of(MovePolicy.load(SECOND / "policy.pt")) == read(SECOND / "behaviour.json")["model.zip"]


def test_a_minari_dataset_replays_in_the_environment_that_it_names(enter, monkeypatch):
    minari = pytest.importorskip("minari", reason="the minari extra is not installed")
    enter(THIRD)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("minari").resolve()))
    dataset = minari.load_dataset(released_files.DATASET)
    env = dataset.recover_environment()
    assert dataset.total_episodes == 2
    for episode in dataset.iterate_episodes():
        observations = [env.reset(options={"deal": int(episode.infos["deal"][0])})[0].tolist()]
        observations += [env.step(action)[0].tolist() for action in episode.actions]
        assert observations == episode.observations.tolist()


@pytest.mark.parametrize("name", released_files.RUNS)
def test_a_finished_run_plays_and_resumes_with_nothing_done_again(enter, name):
    enter(THIRD)
    weights = Path(name, "weights.safetensors").read_bytes()
    train(STOCK, name, resume=True, progress=False)
    assert Path(name, "weights.safetensors").read_bytes() == weights
    assert load_agent(name, STOCK).settings["layers"] == [2, 2]
    assert evaluate(name, STOCK, 5).illegal_moves == 0


@pytest.mark.parametrize("name", released_files.UNFINISHED_RUNS)
def test_an_unfinished_run_goes_on_from_its_checkpoint(enter, capsys, name):
    enter(THIRD)
    game = released_files.UNFINISHED_RUNS[name][0]
    train(game, name, resume=True, validation_deals=0, progress=False)
    assert "resuming from step 112" in capsys.readouterr().err
    manifest = read(f"{name}/run.json")
    assert manifest["finished"]
    assert manifest["steps_done"] == 256


@pytest.fixture(scope="module")
def stored_training(tmp_path_factory):
    """The folder that `released_training.py` wrote with the third release."""
    folder = tmp_path_factory.mktemp("training")
    with tarfile.open(THIRD / "training.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("name", released_training.RUNS)
def test_a_checkpoint_of_each_algorithm_is_restored_whole_and_trains_on(stored_training, tmp_path, capsys, name):
    games, algo, steps, _ = released_training.RUNS[name]
    run = shutil.copytree(stored_training / name, tmp_path / name)
    stored = Checkpoint.from_bytes((run / "checkpoint.safetensors").read_bytes(), name)
    first, *others = [GameConfig.of(game) for game in np.atleast_1d(games).tolist()]
    recipe = make_recipe(first, algo, others=others, earlier=stored.recipe)
    restored = train_segment(recipe, "cpu", stored, 0).state
    for key, array in stored.state.items():
        if key.endswith(("games.top", "games.options")):  # A record may have more of these now.
            assert np.array_equal(restored[key][:, : array.shape[1]], array), key
        elif "games.memory." not in key:
            assert np.array_equal(restored[key].ravel(), array.ravel()), key

    train(games, run, algo=algo, resume=True, validation_deals=0, progress=False)
    assert f"resuming from step {stored.steps}" in capsys.readouterr().err
    assert stored.steps < steps <= read(run / "run.json")["steps_done"]
    assert evaluate(run, first, 1).illegal_moves == 0


def test_an_extended_run_of_a_users_network_plays_as_it_did_and_goes_further(stored_training):
    run = stored_training / "finished-network"
    design = released_training.RUNS["network"][1]
    values = released_training.values_of(load_agent(run, ACES, design=design))
    assert values == pytest.approx(read(stored_training / "behaviour.json")["finished-network"], rel=1e-4)
    train(ACES, run, more_steps=64, validation_deals=0, progress=False)
    assert read(run / "run.json")["request"]["origin"] == {"extended_at": [256, 320]}


@pytest.mark.parametrize("name", released_training.POLICIES)
def test_each_policy_gives_the_probabilities_that_it_did(stored_training, name):
    game, policy_class, _ = released_training.POLICIES[name]
    expected = read(stored_training / "behaviour.json")[name]
    model = load_agent(stored_training / f"{name}.zip", game, allow_pickle=True)
    for policy in (model.policy, policy_class.load(stored_training / f"{name}.pt")):
        assert released_training.probabilities_of(policy, game) == pytest.approx(expected, abs=1e-4)


def test_a_normalised_model_plays_as_it_did(stored_training):
    env = VecNormalize.load(stored_training / "statistics.pickle", make_vec_env(ACES))
    model = MaskablePPO.load(stored_training / "normalised.zip", env)
    played = evaluate(model, ACES, 5, {"lone_moves": False, "avoid_loops": False})
    assert played.games["score"].tolist() == read(stored_training / "behaviour.json")["normalised"]


def test_a_pickled_native_environment_keeps_its_attributes_and_its_reset_options(stored_training):
    env = pickle.loads((stored_training / "native.pickle").read_bytes())
    assert env.get_attr("note") == ["first", None]
    assert np.array_equal(env.reset()[1], gym.make(ACES).reset(options={"deal": 2})[0])


@pytest.mark.parametrize(
    "folder",
    [
        FIRST / "benchmark",
        SECOND / "study",
        *(THIRD / name for name in (*released_files.STUDIES, "sweep", "comparison")),
    ],
    ids=lambda folder: f"{folder.parent.name}/{folder.name}",
)
def test_results_open_whole_and_make_a_report(folder, tmp_path):
    runpy.run_path(str(SECOND / "program.py"))  # which registers its game
    stored = read(folder / "results.json")
    for game in dict.fromkeys(row["env"] for row in stored):
        rows = [row for row in stored if row["env"] == game]
        loaded = Comparison.load(folder, game)
        played = list(loaded.evaluations.values())
        assert [one.mean_score for one in played] == pytest.approx([row["mean_score"] for row in rows])
        assert [one.avoid_loops for one in played] == [row.get("avoid_loops", False) for row in rows]
        assert loaded.to_frame()["wins"].tolist() == [row["wins"] for row in rows]
        assert not {"worth", "futures"} & set(loaded.to_frame())
        assert f"{rows[0]['deals']} deals" in (loaded.save(tmp_path / game) / "report.html").read_text("utf-8")


def test_a_stored_game_replays_with_the_masks_that_it_was_played_with():
    loaded = Comparison.load(THIRD / "comparison")
    steps = loaded.evaluations["random"].games["steps"].tolist()
    assert [len(loaded.game("random", deal).moves) for deal in range(5)] == steps


def check_resumes(folder, resume):
    """Nothing is trained or played again, and the figures are those that were stored."""
    stored = read(f"{folder}/results.json")
    tensors = {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*.safetensors")}
    outcome = resume()
    assert outcome.failures == []
    assert {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*.safetensors")} == tensors
    for before, now in zip(map(upgrade_row, stored), outcome.rows, strict=True):
        figures = {key: value for key, value in before.items() if not isinstance(value, dict)}
        assert {key: now[key] for key in figures} == pytest.approx(figures)
        shared = before["settings"].keys() & now["settings"].keys()
        assert {key: now["settings"][key] for key in shared} == {key: before["settings"][key] for key in shared}


@pytest.mark.parametrize("name", released_files.STUDIES)
def test_a_study_resumes_as_it_began_with_no_option_named(enter, name, monkeypatch):
    """Given the shipped weights that it played."""
    enter(THIRD)
    shutil.copytree(names.SHIPPED / STOCK, Path("shipped", STOCK))
    shutil.copytree(THIRD / "replaced-weights", "shipped", dirs_exist_ok=True)
    monkeypatch.setattr(names, "SHIPPED", Path("shipped").resolve())
    check_resumes(name, lambda: released_files.run_study(name, resume=True, env_options={}, settings={}))


def test_a_sweep_resumes_on_its_own_deals(enter):
    enter(THIRD)
    check_resumes("sweep", lambda: sweep("experiment.toml", "sweep", resume=True, **QUIETLY))


def test_a_study_resumes_with_the_settings_that_it_stored_and_no_others(enter):
    """The preset of ppo-mlp has changed since."""
    enter(FIRST)
    study = {"agents": "ppo-mlp", "steps": 500, "deals": 3, "out": "ppo-mlp-study", "resume": True, **QUIETLY}
    check_resumes("ppo-mlp-study", lambda: benchmark("AcesUp-v0", **study))
    with pytest.raises(ValueError, match="n_epochs was 2 and is now 1"):
        benchmark("AcesUp-v0", settings={"n_epochs": 1}, **study)


def test_games_played_under_the_former_loop_rule_are_replaced_only_on_request(enter, monkeypatch):
    monkeypatch.setattr(shards, "proofs_stand", lambda stored, game: True)  # to spare compiling a solver
    enter(SECOND)
    program = runpy.run_path("program.py")
    options = {"avoid_loops": True, "starts": [Position(["AC 2D", "AD KH", "AH AS 3S", ""]), 2**32]}
    study = {"deals": 20, "steps": 64, "bound": True, "budget": Budget(500), "env_options": options, "out": "study"}
    study["agents"] = {"mine": program["first_move"], "trained": "ppo-mlp"}
    results = read("study/results.json")
    with pytest.raises(ValueError, match=r"mine does not play as it did.*earlier release.*delete study.shards.Low"):
        benchmark("LowToGaps-v0", resume=True, **study, **QUIETLY)
    assert read("study/results.json") == results

    (weights,) = Path("study").rglob("weights.safetensors")
    trained_at = weights.stat().st_mtime_ns
    for shard in Path("study/shards").iterdir():
        if "solver" not in shard.name:
            shard.unlink()
    outcome = benchmark("LowToGaps-v0", resume=True, **study, **QUIETLY)
    assert [row["agent"] for row in outcome.rows] == ["mine", "trained", "solver"]
    assert weights.stat().st_mtime_ns == trained_at


def test_a_study_whose_shipped_weights_have_been_replaced_is_refused_with_that_cause(enter):
    enter(FIRST)
    with pytest.raises(ValueError, match=r"the shipped weights of \S+ on UpAndUpStock-v0.* have been replaced"):
        benchmark(STOCK, agents="ppo-mlp,ppo,planner", pretrained=True, deals=20, out="pretrained-study", resume=True)


def test_solutions_resume_with_nothing_done_again(enter):
    enter(THIRD)
    solutions = Path("solve/solutions.jsonl").read_text()
    assert run_command(*released_files.SOLVE, "--resume", "--json")[:2] == (0, solutions)


def test_the_digest_of_a_games_behaviour_never_changes():
    """Folders hold it, and would no longer resume."""
    assert GameConfig.of("AcesUp-v0").behaviour.digest == "5c20d7d3898d5a9f"
    assert GameConfig.of(STOCK).behaviour.digest == "c6e3b3c9c34d0f2e"
