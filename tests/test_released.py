"""Nothing released changes. The fixtures were written by the release itself: see the `released*.py` files."""

import gzip
import inspect
import itertools
import json
import pickle
import pkgutil
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest
from sb3_contrib import MaskablePPO

import patience_gym
import released_files
from helpers import FIXTURES
from patience_agents import MovePolicy, benchmark, load_agent, train
from patience_agents.algorithms import loading
from patience_gym.config import GameConfig
from released import CASES, IDS, behaviour, play_on

LATEST = FIXTURES / "format-1/d8c8e32"
PINS = json.loads((LATEST / "behaviour.json").read_text())


@pytest.mark.parametrize("case", CASES)
def test_deals_observations_agents_and_solutions_are_as_released(case):
    assert behaviour(*CASES[case]) == json.loads((FIXTURES / "format-1/behaviour.json").read_text())[case]


@pytest.mark.parametrize("game", IDS)
def test_pickled_environments_and_saved_states_go_on_as_they_would_have(game):
    stored = pickle.loads(gzip.decompress((FIXTURES / "format-1/games.pickle.gz").read_bytes()))[game]
    state, expected = stored.pop("state")
    env = gym.make(game)
    env.reset(seed=1)
    env.unwrapped.restore_state(pickle.loads(state))
    assert play_on(env, 3) == expected
    assert {name: play_on(pickle.loads(content)) for name, (content, _) in stored.items()} == {
        name: expected for name, (_, expected) in stored.items()
    }


def fault_in(line):
    """Why a call that the release took, by place or by name, would now fail; or None."""
    path, called, was = line.rstrip(")").partition("(")
    try:
        signature = inspect.signature(value := pkgutil.resolve_name(path)) if called else pkgutil.resolve_name(path)
    except (ImportError, AttributeError):
        return "it is gone"
    if not called:
        return None
    words = [word for word in was.split(", ") if word]
    positional = [word.rstrip("=") for word in itertools.takewhile(lambda word: word[0] != "*", words)]
    names = [word.rstrip("=") for word in words if word[0] != "*"]
    try:
        placed = signature.bind(*positional, **{name: name for name in names if name not in positional}).arguments
        for given in (names, [word for word in words if word in names]):
            signature.bind(**dict.fromkeys(given))
    except TypeError as error:
        return str(error)
    is_shuffled = any(name != given for name, given in placed.items() if isinstance(given, str))
    return "its parameters have changed places" if is_shuffled and value is not patience_gym.register else None


@pytest.mark.parametrize("release", ["e2f1ea2", "d8c8e32"])
def test_all_that_a_release_offered_is_there_and_takes_the_same_calls(release):
    """`internal.txt` lists the plumbing that has changed since, none of which the manual ever named."""
    internal = set((FIXTURES / "format-1/internal.txt").read_text().split())
    lines = gzip.decompress((FIXTURES / f"format-1/api-{release}.txt.gz").read_bytes()).decode().splitlines()
    kept = [line for line in lines if not {line.partition("(")[0], re.match(r"[^:]*:\w*", line)[0]} & internal]
    assert {line: fault for line in kept if (fault := fault_in(line))} == {}
    assert not [name for name in internal if name.partition(":")[0] in ("patience_gym", "patience_agents")]


@pytest.mark.parametrize(
    "line",
    [
        "patience_agents:evaluated",
        "patience_agents:Comparison.gone",
        "patience_agents:evaluate(player, env_id)",
        "patience_agents:evaluate(env_id, agent)",
        "patience_agents:evaluate(agent)",
        "patience_agents:solve(env_id, deal=)",
        "patience_gym:register(definition)",
    ],
)
def test_a_lost_name_or_a_changed_signature_is_noticed(line):
    assert fault_in(line)


@pytest.fixture
def latest(tmp_path, monkeypatch):
    """A copy of the latest release's files as the current folder, and what its program defines."""
    monkeypatch.chdir(shutil.copytree(LATEST, tmp_path / "latest"))
    return runpy.run_path("program.py")


def test_a_released_program_prints_what_it_did():
    done = subprocess.run([sys.executable, LATEST / "program.py"], capture_output=True, text=True, check=False)
    now, then = (re.split(r"(?m)^solver (.*)$", text) for text in (done.stdout, (LATEST / "output.txt").read_text()))
    assert now[::2] == then[::2], done.stderr
    assert sum(json.loads(now[1])) >= sum(json.loads(then[1]))  # the best scores that a small budget finds


@pytest.mark.parametrize("game", released_files.RELATIVES)
def test_the_relatives_and_their_agents_play_as_released(game):
    assert released_files.behaviour(game) == PINS[game]


def test_the_solver_contradicts_nothing_that_it_said_of_the_relatives():
    """Its lines are shorter now, and on the whole it decides more."""
    stored = json.loads((LATEST / "verdicts.json").read_text())
    pairs = [pair for game in stored for pair in zip(stored[game], released_files.verdicts(game), strict=True)]
    for (was, score, ceiling), (status, best, highest) in pairs:
        assert "unknown" in (was, status) or was == status
        assert max(score, best) <= min(ceiling, highest)
    assert sum(now[0] == "unknown" for _, now in pairs) < sum(then[0] == "unknown" for then, _ in pairs)


def test_the_latest_releases_folders_resume_with_nothing_done_again(latest, cli):
    kept = {path: path.stat().st_mtime_ns for path in Path().rglob("*.safetensors")}
    rows, solutions = json.loads(Path("study/results.json").read_text()), Path("solve/solutions.jsonl").read_text()
    assert released_files.study(latest, resume=True).rows == rows
    assert cli(*released_files.SOLVE, "--resume", "--json")[:2] == (0, solutions)
    assert load_agent(released_files.fine_tune(resume=True), "AcesUp-v0").settings["learning_rate"] == 1e-3
    assert {path: path.stat().st_mtime_ns for path in kept} == kept


def test_work_resumes_with_the_shipped_weights_that_it_began_with(tmp_path, monkeypatch):
    def score(out, **more):
        (row,) = benchmark(
            game, agents=["ppo"], pretrained=True, deals=200, out=out, workers=1, progress=False, **more
        ).rows
        return row["mean_score"]

    def fine_tune(out, **more):
        run = train(game, tmp_path / out, start_from="ppo", steps=500, validation_deals=0, progress=False, **more)
        return load_agent(run, game).settings.get("features", "tuned")

    game = "UpAndUpWinnable-v0"
    shutil.copytree(loading.SHIPPED / game / "ppo/former", tmp_path / "shipped" / game / "ppo")
    with monkeypatch.context() as release:
        release.setattr(loading, "SHIPPED", tmp_path / "shipped")
        before = score(tmp_path / "study")
        fine_tune("run")
    assert [fine_tune("run", resume=True), fine_tune("asked", settings={"features": "tuned"})] == ["tuned"] * 2
    assert score(tmp_path / "study", resume=True) == before < score(tmp_path / "fresh")


def test_an_agent_that_has_changed_since_the_latest_release_is_played_again(latest):
    before = json.loads(Path("study/results.json").read_text())[0]["mean_score"]
    assert released_files.study({"first_move": lambda view: view.moves[-1]}, resume=True).rows[0]["mean_score"] < before


def test_the_latest_releases_models_and_pickles_open():
    models = MaskablePPO.load(LATEST / "model.zip"), MovePolicy.load(LATEST / "policy.pt")
    assert [released_files.moves_of(model) for model in models] == [PINS["model"]] * 2
    pickles = pickle.loads(gzip.decompress((LATEST / "games.pickle.gz").read_bytes()))
    assert pickle.loads(pickles["states"]).scores.tolist() == PINS["scores"]
    assert play_on(pickle.loads(pickles["batch"])) == PINS["batch"]


def test_the_digest_of_a_games_behaviour_never_changes():
    """Folders hold it, and would no longer resume."""
    assert [GameConfig.of(game).behaviour.digest for game in ("AcesUp-v0", "UpAndUpStock-v0")] == [
        "5c20d7d3898d5a9f",
        "c6e3b3c9c34d0f2e",
    ]
