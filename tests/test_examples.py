"""Each example with another library is really run. `make examples` installs those libraries and runs these."""

import runpy
import sys

import pytest

from helpers import ROOT

pytestmark = pytest.mark.examples


def run(name, steps, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name, str(steps)])
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


@pytest.mark.filterwarnings("error:an illegal move")
@pytest.mark.parametrize(
    ("name", "steps"),
    [("cleanrl_ppo", 40_000), ("sb3_normalised", 20_000), ("tianshou_dqn", 10_000), ("torchrl_ppo", 6000)],
)
def test_it_trains_with_masks_and_beats_random(name, steps, monkeypatch):
    result = run(name, steps, monkeypatch)["result"]
    assert result.evaluations["mine"].illegal_moves == 0
    assert result.difference("mine", "random").mean_score.low > 3
    if "saved" in result.evaluations:
        assert abs(result.difference("mine", "saved").mean_score.value) < 0.05


def test_optuna_prunes_poor_runs(monkeypatch):
    study = run("optuna_search", 8000, monkeypatch)["study"]
    assert {trial.state.name for trial in study.trials} == {"COMPLETE", "PRUNED"}
