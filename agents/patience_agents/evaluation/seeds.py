"""Statistics across training seeds, after Agarwal et al. (2021).

Each function takes wins or scores in an array that has a row for each seed and a column for each deal.

Both the seeds and the deals are resampled, with the same deals for every seed. A percentile interval from a few seeds
is far too narrow, so each of the two standard errors is scaled by Student's t for its own sample size, and they are
then combined. Resampling says too little about rare wins, so the deals' part is never less than it is for a single run.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import stats

from patience_agents.evaluation.statistics import (
    UPPER_QUANTILE,
    Estimate,
    mean,
    paired_proportions,
    pooled_proportion,
    proportion,
)

RESAMPLES = 400


def mean_and_iqm(figures: np.ndarray) -> tuple[Estimate, Estimate]:
    """The mean of the seeds' means, and their interquartile mean, which is the mean of the middle half."""
    by_deals = pooled_proportion(figures) if figures.dtype == bool else mean(figures.mean(axis=0))
    interquartile_mean = partial(stats.trim_mean, proportiontocut=0.25)
    return _bootstrap(np.mean, [figures], by_deals), _bootstrap(interquartile_mean, [figures], by_deals)


def lead(first: np.ndarray, second: np.ndarray) -> Estimate:
    """How far the mean of `first` is ahead on the same deals. With one seed on each side, nothing is resampled."""
    ours = first.mean(axis=0)
    theirs = second.mean(axis=0)
    by_deals = paired_proportions(ours, theirs) if first.dtype == bool else mean(ours - theirs)
    if len(first) == len(second) == 1:
        return by_deals
    return _bootstrap(lambda ours, theirs: ours.mean() - theirs.mean(), [first, second], by_deals)


def chance_of_beating(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The chance that a run of `first` is ahead of a run of `second`, with a tie as half. One must have seeds."""

    def chance(ours: np.ndarray, theirs: np.ndarray) -> float:
        return (np.sign(ours[:, None] - theirs).mean() + 1) / 2

    found = _bootstrap(chance, [first, second], Estimate(0, 0, 0))
    if found.low is None:
        return found
    # If every pair of runs agrees then so does every resample. Wilson's interval says what so few runs can show.
    seeds = min(len(side) for side in (first, second) if len(side) > 1)
    low = min(found.low, proportion(math.floor(found.value * seeds), seeds).low)
    high = max(found.high, proportion(math.ceil(found.value * seeds), seeds).high)
    return Estimate(found.value, low, high).within(0, 1)


def _bootstrap(statistic: Callable[..., float], sides: list[np.ndarray], at_least: Estimate) -> Estimate:
    """Estimate a function of each side's means by seed. The deals' part of the interval is as wide as `at_least`."""
    deals = sides[0].shape[1]
    figures = [side.astype(float) for side in sides]
    means = [side.mean(axis=1) for side in figures]
    value = float(statistic(*means))
    if deals < 2:
        return Estimate(value, None, None)

    def with_deals(chosen: np.ndarray) -> float:
        times = np.bincount(chosen, minlength=deals).astype(float)
        return statistic(*(side @ times / deals for side in figures))

    def with_seeds(side: int, chosen: np.ndarray) -> float:
        resampled = means.copy()
        resampled[side] = means[side][chosen]
        return statistic(*resampled)

    by_seeds = [_margin(partial(with_seeds, side), len(own)) for side, own in enumerate(means) if len(own) > 1]
    by_deals = _margin(with_deals, deals)
    # Resampling cannot bring up a win or a loss that was too rare to be seen.
    unseen = proportion(0, deals).high if sides[0].dtype == bool else 0
    below = math.hypot(*by_seeds, max(by_deals, at_least.value - at_least.low))
    above = math.hypot(*by_seeds, max(by_deals, at_least.high - at_least.value))
    return Estimate(value, value - max(below, unseen), value + max(above, unseen))


def _margin(statistic: Callable[[np.ndarray], float], size: int) -> float:
    """Half the width of an interval for a function of indices that are drawn from `range(size)`."""
    found = stats.bootstrap(
        [np.arange(size)], statistic, n_resamples=RESAMPLES, batch=20, vectorized=False, method="percentile", rng=0
    )
    return stats.t.ppf(UPPER_QUANTILE, size - 1) * math.sqrt(size / (size - 1)) * found.standard_error
