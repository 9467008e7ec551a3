"""A study's settings reach every agent that has them, and resuming never mixes unlike games."""

import json

import pytest

from patience_agents import Comparison, benchmark, load_agent, sweep, train
from patience_agents.experiments import shards
from patience_agents.players.baselines import GreedyAgent, RandomAgent

GOLF = "Golf-v0"
ACES = "AcesUp-v0"
QUIETLY = {"workers": 1, "progress": False}
SMALL = {"layers": [2, 2], "games": 1, "batch_size": 16}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return train(GOLF, folder, algo="planner", steps=64, settings=SMALL, validation_deals=0, progress=False)


def test_a_setting_reaches_run_folders_transferred_weights_and_agents_in_training(run, tmp_path):
    agents = {"folder": run, "listed": [run], "transferred": f"planner@{GOLF}", "new": "planner", "greedy": "greedy"}
    settings = SMALL | {"effort": 3}
    result = benchmark(GOLF, agents=agents, settings=settings, steps=64, deals=2, out=tmp_path, **QUIETLY)
    assert [row["settings"].get("effort") for row in result.rows] == [3, 3, 3, 3, None]
    assert "effort" in repr(result)


def test_a_sweep_varies_a_run_folders_setting(run, tmp_path):
    experiment = run.with_name("efforts.toml")
    experiment.write_text(f'games = "{GOLF}"\nagents = ["{run.name}", "greedy"]\ndeals = 2\nsettings.effort = [0, 2]')
    played = sweep(experiment, tmp_path, **QUIETLY).evaluations.values()
    assert [one.player.settings.get("effort") for one in played] == [0, 2, None]


@pytest.mark.parametrize(
    ("agents", "settings", "cause"),
    [
        ("greedy", {"effort": 0}, "no agent here takes the setting 'effort': none is being trained"),
        ("rollout", {"effort": 0}, "no agent here takes the setting 'effort': choose from samples"),
        ("ppo", {"effort": 0}, "no agent here takes the setting 'effort': choose from .*learning_rate"),
        ("ppo", {"learningrate": 0.1}, "did you mean 'learning_rate'"),
    ],
)
def test_a_setting_that_no_agent_takes_is_refused(tmp_path, agents, settings, cause):
    with pytest.raises(ValueError, match=cause):
        benchmark(GOLF, agents=agents, settings=settings, out=tmp_path, **QUIETLY)
    assert list(tmp_path.iterdir()) == []


def test_a_setting_that_cannot_reach_a_loaded_agent_is_refused(run, tmp_path):
    agents = {"loaded": load_agent(run, GOLF, settings={"effort": 2}), "folder": run}
    with pytest.raises(ValueError, match="effort=0 cannot reach loaded"):
        benchmark(GOLF, agents=agents, settings={"effort": 0}, out=tmp_path, **QUIETLY)


def test_a_study_fails_an_agent_for_an_illegal_move_if_it_is_asked_to(tmp_path):
    agents = {"stubborn": lambda observation, mask: 0, "greedy": "greedy"}
    result = benchmark(ACES, agents=agents, deals=2, env_options={"on_illegal": "raise"}, out=tmp_path, **QUIETLY)
    assert [row["agent"] for row in result.rows] == ["greedy"]
    assert "stubborn" in result.failures[0]


def test_resuming_keeps_the_settings_and_the_option_that_are_not_given_again(run, tmp_path):
    study = {"agents": [run, "random"], "deals": 2, "out": tmp_path, **QUIETLY}
    rows = benchmark(GOLF, settings={"effort": 2}, env_options={"avoid_loops": False}, **study).rows
    assert benchmark(GOLF, resume=True, **study).rows == rows
    with pytest.raises(ValueError, match=r"effort was 2 and is now 0"):
        benchmark(GOLF, settings={"effort": 0}, resume=True, **study)
    with pytest.raises(ValueError, match="different arguments"):
        benchmark(GOLF, env_options={"avoid_loops": True}, resume=True, **study)


def test_our_agents_old_games_stand_alone_but_never_beside_its_new_ones(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(shards, "AGENT_SHARD", 20)
    study = {"agents": "greedy", "deals": 40, "out": tmp_path, **QUIETLY}
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(GreedyAgent, "act", lambda self, *given: RandomAgent(ACES).act(*given))
        old = benchmark(ACES, **study).rows

    assert benchmark(ACES, resume=True, **study).rows == old
    assert "greedy does not play as it did" in capsys.readouterr().err
    assert "it has changed since" in (tmp_path / "report.html").read_text("utf-8")

    next(tmp_path.glob("shards/*-20-40.safetensors")).unlink()
    with pytest.raises(ValueError, match=r"greedy does not play as it did.*delete"):
        benchmark(ACES, resume=True, **study)
    assert json.loads((tmp_path / "results.json").read_text()) == Comparison.load(tmp_path).rows == old

    next(tmp_path.glob("shards/*-0-20.safetensors")).unlink()
    assert benchmark(ACES, resume=True, **study).rows[0]["mean_score"] > old[0]["mean_score"]


def test_proofs_are_found_again_once_the_claims_that_they_rest_on_have_changed(tmp_path, monkeypatch, capsys):
    study = {"agents": "greedy", "deals": 5, "bound": True, "out": tmp_path, **QUIETLY}
    with monkeypatch.context() as false_claim:
        false_claim.setattr(shards, "claims_digest", lambda game: "of a dominance that has since been removed")
        rows = benchmark(ACES, **study).rows
    for notices in (1, 0):
        assert benchmark(ACES, resume=True, **study).rows == rows
        assert capsys.readouterr().err.count("no longer makes") == notices


def test_an_unfinished_study_resumes_if_its_agents_repeat_their_games(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "AGENT_SHARD", 20)
    study = {"agents": "random,greedy,ppo", "steps": 64, "deals": 40, "out": tmp_path, **QUIETLY}
    rows = benchmark(ACES, **study).rows
    for shard in tmp_path.glob("shards/*-0-20.safetensors"):
        shard.unlink()
    assert benchmark(ACES, resume=True, **study).rows == rows
