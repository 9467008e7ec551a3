"""Each example that trains is really run. `make examples` installs the other libraries and runs these."""

import runpy
import sys

import pytest

from helpers import ROOT

pytestmark = pytest.mark.examples


def run(name, steps, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *arguments, "--steps", str(steps)])
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


@pytest.mark.filterwarnings("error:an illegal move")
@pytest.mark.parametrize(
    ("name", "steps"),
    [("sb3_normalised", 20_000), ("tianshou_dqn", 10_000), ("torchrl_ppo", 6000)],
)
def test_it_trains_with_masks_and_beats_random(name, steps, monkeypatch):
    result = run(name, steps, monkeypatch)["result"]
    assert result.evaluations["mine"].illegal_moves == 0
    assert result.difference("mine", "random").mean_score.low > 3
    if "saved" in result.evaluations:
        assert abs(result.difference("mine", "saved").mean_score.value) < 0.05


@pytest.mark.filterwarnings("error:an illegal move")
@pytest.mark.parametrize("name", ["cleanrl_ppo", "maskable_ppo"])
@pytest.mark.parametrize(("game", "network"), [("AcesUp-v0", "plain"), ("UpAndUpStock-v0", "cards")])
def test_ppo_learns_with_either_network(name, game, network, monkeypatch):
    finished = run(name, 40_960, monkeypatch, game, "--network", network, "--deals", "200")
    assert finished["curve"][-1]["steps"] == 40_960
    assert finished["result"].rows[0]["env"] == game
    assert finished["result"].difference("mine", "random").mean_score.low > 3


def test_optuna_prunes_poor_runs(monkeypatch):
    study = run("optuna_search", 8000, monkeypatch)["study"]
    assert {trial.state.name for trial in study.trials} == {"COMPLETE", "PRUNED"}
