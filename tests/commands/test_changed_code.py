"""Agents and games are told apart by how they play: in a worker, and on resuming."""

import importlib
import json
import sys

import numpy as np
import pytest

from command_line import run_command
from patience_agents import benchmark, evaluate

ACES = "AcesUp-v0"
OPTIONS = {"lone_moves": False}
STUDY = {"deals": 30, "env_options": OPTIONS, "progress": False}
POLICY = """
import functools
import numpy as np

WEIGHTS = np.zeros(1, int)

@functools.cache
def cached():
    return {cached}

def policy(view):
    import late
    return view.moves[cached() + late.PLACE + WEIGHTS[0]]

def wayward(view):
    return view.moves[late_or_random(len(view.moves))]

def late_or_random(moves):
    return np.random.default_rng().integers(moves) if np.random.default_rng().random() < 0.05 else WEIGHTS[0]
"""
GAME = """
from patience_gym import Rules, register
from patience_gym.rules import DEAL, DISCARD, rank

HIGHEST = {}

@register
class Low(Rules):
    id = "Low-v0"
    piles = 1
    perfect_score = 52
    moves = (DISCARD, DEAL)

    def can_discard(self, table, pile):
        return rank(table.top(pile)) <= HIGHEST
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a module into the current folder, and imports it afresh."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def written(name, text):
        (tmp_path / f"{name}.py").write_text(text)
        sys.modules.pop(name, None)
        importlib.invalidate_caches()
        return importlib.import_module(name)

    written("late", "PLACE = 0")
    return written


def test_weights_that_a_worker_would_lack_stop_the_agent_with_the_cause(write):
    module = write("own", POLICY.format(cached=0))
    module.WEIGHTS[0] = -1
    agents = {"fixed": module.policy, "wayward": module.wayward, "greedy": "greedy"}
    outcome = benchmark(ACES, agents=agents, workers=2, **STUDY)
    assert [row["agent"] for row in outcome.rows] == ["greedy"]
    assert [failure.count("plays otherwise in a worker") for failure in outcome.failures] == [1, 1]
    resumed = benchmark(ACES, agents=agents, workers=1, resume=True, **STUDY)
    assert resumed.rows[0]["mean_score"] == evaluate(lambda view: view.moves[-1], ACES, 30, OPTIONS).mean_score


@pytest.mark.parametrize(("cached", "late"), [(-1, 0), (0, -1)])
def test_resuming_stops_at_an_edited_agent_and_says_how_to_go_on(write, tmp_path, cached, late):
    def run(*flags):
        options = "--set", "lone_moves=false", "--deals", 30, "--workers", 1, "--json"
        return run_command("benchmark", ACES, "--agents", "greedy,own:policy", *options, *flags)

    write("own", POLICY.format(cached=0))
    first = run()[1]
    write("own", "# It plays the same.\n" + POLICY.format(cached=0))
    assert run("--resume")[:2] == (0, first)
    write("own", POLICY.format(cached=cached))
    write("late", f"PLACE = {late}")
    status, _, errors = run("--resume")
    assert status == 2
    assert json.loads((tmp_path / "results/results.json").read_text()) == json.loads(first)
    assert "own:policy does not play as it did: on deal 0" in errors
    for shard in tmp_path.glob(errors.split("delete ")[1].partition(";")[0]):
        shard.unlink()
    fresh = evaluate(lambda view: view.moves[-1], ACES, 30, OPTIONS).mean_score
    assert json.loads(run("--resume")[1])[1]["mean_score"] == fresh


def test_an_agent_that_is_random_by_design_runs_and_resumes(write):
    def agents():
        rng = np.random.default_rng(0)
        return {
            "unseeded": lambda view: str(np.random.default_rng().choice(view.moves)),
            "seeded": lambda view: str(rng.choice(view.moves)),
            "global": lambda view: str(np.random.choice(view.moves)),  # noqa: NPY002
        }

    first = benchmark(ACES, agents=agents(), workers=2, **STUDY)
    again = benchmark(ACES, agents=agents(), workers=1, resume=True, **STUDY)
    assert not first.failures
    assert len(first.rows) == 3
    assert again.rows == first.rows


def test_changed_rules_stop_a_resume_and_a_worker(write):
    solve = "solve", "low:Low-v0", "--deals", 2, "--workers", 1, "--nodes", 1000, "--out", "solved"
    study = "benchmark", "low:Low-v0", "--agents", "greedy", "--deals", 5, "--workers", 1
    write("low", GAME.format(11))
    assert [run_command(*command)[0] for command in (solve, study)] == [0, 0]
    write("low", GAME.format(11) + "\n    title = 'A new name changes no rule'")
    assert [run_command(*command, "--resume")[0] for command in (solve, study)] == [0, 0]
    module = write("low", GAME.format(12))
    for command in (solve, study):
        status, _, errors = run_command(*command, "--resume")
        assert status == 2
        assert "Low-v0 no longer plays as it did" in errors
    module.HIGHEST = 11
    assert "other rules in a worker" in run_command("solve", "Low-v0", "--deals", 2, "--workers", 2)[2]


def test_solutions_that_were_stored_without_their_rules_are_replayed(write, tmp_path):
    solve = "solve", "low:Low-v0", "--deals", 2, "--workers", 1, "--out", "solved"
    write("low", GAME.format(12))
    assert "won" in run_command(*solve)[1]
    path = tmp_path / "solved/solve.json"
    manifest = json.loads(path.read_text())
    path.write_text(json.dumps({key: value for key, value in manifest.items() if key != "rules"}))
    write("low", GAME.format(11))
    assert "the stored line for {'deal': 0} no longer plays as it did" in run_command(*solve, "--resume")[2]
