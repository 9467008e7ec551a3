"""Statistics across training seeds, after Agarwal et al. (2021).

Each function takes wins or scores in an array that has a row for each seed and a column for each deal.

Both the seeds and the deals are resampled, with the same deals for every seed. A percentile interval from a few seeds
is far too narrow, so each of the two standard errors is scaled by Student's t for its own sample size, and they are
then combined. Resampling says too little about rare wins, so the deals' part is never less than it is for a single run.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
import scipy

from patience_agents.evaluation.statistics import (
    Estimate,
    mean,
    paired_proportions,
    pooled_proportion,
    proportion,
    student_t,
)

RESAMPLES = 400


def mean_and_iqm(figures: np.ndarray) -> tuple[Estimate, Estimate]:
    """The mean of the seeds' means, and their interquartile mean, which is the mean of the middle half."""
    by_deals = pooled_proportion(figures) if figures.dtype == bool else mean(figures.mean(axis=0))
    bootstrap = _Bootstrap(figures)
    middle = bootstrap.estimate(lambda means: means.mean(axis=0), by_deals)
    return middle, bootstrap.estimate(lambda means: scipy.stats.trim_mean(means, 0.25), by_deals)


def lead(first: np.ndarray, second: np.ndarray) -> Estimate:
    """How far the mean of `first` is ahead on the same deals. With one seed on each side, nothing is resampled."""
    ours = first.mean(axis=0)
    theirs = second.mean(axis=0)
    by_deals = paired_proportions(ours, theirs) if first.dtype == bool else mean(ours - theirs)
    if len(first) == len(second) == 1:
        return by_deals
    return _Bootstrap(first, second).estimate(lambda ours, theirs: ours.mean(axis=0) - theirs.mean(axis=0), by_deals)


def chance_of_beating(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The chance that a run of `first` is ahead of a run of `second`, with a tie as half. One must have seeds."""

    def chance(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        return (np.sign(ours[:, None] - theirs).mean(axis=(0, 1)) + 1) / 2

    found = _Bootstrap(first, second).estimate(chance, Estimate(0, 0, 0))
    if found.low is None:
        return found
    # If every pair of runs agrees then so does every resample. Wilson's interval says what so few runs can show.
    seeds = min(len(side) for side in (first, second) if len(side) > 1)
    low = min(found.low, proportion(math.floor(found.value * seeds), seeds).low)
    high = max(found.high, proportion(math.ceil(found.value * seeds), seeds).high)
    return Estimate(found.value, low, high).within(0, 1)


class _Bootstrap:
    """The means by seed of one or two agents, as they are and with the deals resampled.

    Each array of means has a row for each seed and a column for each resample.
    """

    def __init__(self, *sides: np.ndarray) -> None:
        self.deals = sides[0].shape[1]
        # Resampling cannot bring up a win or a loss that was too rare to be seen.
        self.least_margin = proportion(0, self.deals).high if sides[0].dtype == bool else 0
        self.means = [side.mean(axis=1, keepdims=True) for side in sides]
        self.with_other_deals = []
        for side in sides:
            figures = side.astype(float)
            totals = [figures @ np.bincount(chosen, minlength=self.deals) for chosen in _resamples(self.deals)]
            self.with_other_deals.append(np.transpose(totals) / self.deals)

    def estimate(self, statistic: Callable[..., np.ndarray], at_least: Estimate) -> Estimate:
        """Estimate a function of each side's means. The deals' part of the interval is as wide as `at_least`."""
        value = statistic(*self.means).item()
        if self.deals < 2:
            return Estimate(value, None, None)
        by_deals = _margin(statistic(*self.with_other_deals), self.deals)
        by_seeds = []
        for side, means in enumerate(self.means):
            if len(means) > 1:
                resampled = self.means.copy()
                resampled[side] = np.hstack([means[chosen] for chosen in _resamples(len(means))])
                by_seeds.append(_margin(statistic(*resampled), len(means)))
        below = math.hypot(*by_seeds, max(by_deals, at_least.value - at_least.low))
        above = math.hypot(*by_seeds, max(by_deals, at_least.high - at_least.value))
        return Estimate(value, value - max(below, self.least_margin), value + max(above, self.least_margin))


def _resamples(size: int) -> Iterator[np.ndarray]:
    """Indices drawn with replacement. They are the same at every call, which keeps two agents' deals paired."""
    rng = np.random.default_rng(0)
    return (rng.integers(size, size=size) for _ in range(RESAMPLES))


def _margin(resampled: np.ndarray, size: int) -> float:
    """Half the width of an interval, from a statistic's values on resamples of so many seeds or deals."""
    return student_t(size - 1) * math.sqrt(size / (size - 1)) * resampled.std(ddof=1)
