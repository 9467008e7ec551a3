"""Intervals across seeds, where wins are rare."""

import numpy as np
import pytest

from patience_agents.evaluation import seeds
from patience_agents.evaluation.statistics import paired_proportions, proportion


def test_seeds_that_win_the_same_deals_say_no_more_than_one_of_them():
    wins = np.arange(300) < 3
    other = np.arange(300) == 9
    for several, alone in (
        (seeds.mean_and_iqm(np.tile(wins, (3, 1)))[0], proportion(3, 300)),
        (seeds.lead(np.tile(wins, (3, 1)), other[None]), paired_proportions(wins, other)),
    ):
        assert several.low <= alone.low + 1e-9
        assert several.high >= alone.high - 1e-9


@pytest.mark.parametrize(("rate", "skill"), [(0.01, 1.0), (0.024, 1.0), (0.024, 0.7), (0.05, 0.2)])
def test_an_interval_of_rare_wins_covers_the_truth(rate, skill, monkeypatch):
    """A share of the deals can be won, and each seed wins each of those with the chance `skill`."""
    monkeypatch.setattr(seeds, "RESAMPLES", 40)  # which only makes the intervals noisier
    rng = np.random.default_rng(0)
    covered = 0
    trials = 400
    for _ in range(trials):
        found = seeds.mean_and_iqm((rng.random(300) < rate / skill) & (rng.random((3, 300)) < skill))[0]
        covered += found.low <= rate <= found.high
    assert covered / trials > 0.94
