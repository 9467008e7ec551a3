"""Statistics across training seeds, after Agarwal et al. (2021). Each takes a figure for every seed and deal.

Seeds and deals are both resampled, the deals alike for all seeds. A percentile interval from a few seeds is far too
narrow, so each source's standard error is scaled by Student's t for its own size, and the two are combined.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import stats

from patience_agents.evaluation.statistics import CONFIDENCE, Estimate, proportion

RESAMPLES = 400


def mean_and_iqm(figures: np.ndarray) -> tuple[Estimate, Estimate]:
    """The mean of the seeds' means, and the mean of the middle half of them."""
    mean, iqm = _estimates(lambda means: [means.mean(), stats.trim_mean(means, 0.25)], figures)
    return mean, iqm


def lead(first: np.ndarray, second: np.ndarray) -> Estimate:
    """How far the first's mean is ahead, on the same deals."""
    return _estimates(lambda ours, theirs: [ours.mean() - theirs.mean()], first, second)[0]


def chance_of_beating(first: np.ndarray, second: np.ndarray) -> Estimate:
    """That a run of the first is ahead of a run of the second, with a tie as half."""

    def chance(ours: np.ndarray, theirs: np.ndarray) -> list[float]:
        return [float(np.mean(np.sign(ours[:, None] - theirs)) + 1) / 2]

    value, low, high = _estimates(chance, first, second)[0]
    seeds = min((len(side) for side in (first, second) if len(side) > 1), default=0)
    if value is None or low is None or high is None or not seeds:
        return Estimate(value, low, high).within(0, 1)
    # Where every pair of runs agrees, so does every resample. Wilson's interval says what so few runs can show.
    least, most = (
        stats.binomtest(int(rounded(value * seeds)), seeds).proportion_ci(CONFIDENCE, "wilson")
        for rounded in (np.floor, np.ceil)
    )
    return Estimate(value, min(low, least.low), max(high, most.high)).within(0, 1)


def _estimates(statistic: Callable[..., Sequence[float]], *sides: np.ndarray) -> list[Estimate]:
    figures, deals = [side.astype(np.float64) for side in sides], sides[0].shape[1]
    means = [side.sum(axis=1) / deals for side in figures]
    values = np.array(statistic(*means))
    if deals < 2:
        return [Estimate(float(value), None, None) for value in values]

    def on_deals(chosen: np.ndarray) -> Sequence[float]:
        times = np.bincount(chosen, minlength=deals).astype(np.float64)
        return statistic(*(side @ times / deals for side in figures))

    def on_seeds(side: int) -> Callable[[np.ndarray], Sequence[float]]:
        return lambda chosen: statistic(*means[:side], means[side][chosen], *means[side + 1 :])

    margins = [_margin(on_seeds(side), len(own)) for side, own in enumerate(means) if len(own) > 1]
    margin = np.sqrt(np.square([*margins, _margin(on_deals, deals)]).sum(axis=0))
    if sides[0].dtype == np.bool_:  # resampling cannot bring up a win or a loss that was too rare to be seen
        margin = np.maximum(margin, proportion(0, deals).high or 0)
    return [Estimate(*map(float, ends)) for ends in zip(values, values - margin, values + margin, strict=True)]


def _margin(statistic: Callable[[np.ndarray], Any], size: int) -> np.ndarray:
    found = stats.bootstrap(
        (np.arange(size),),
        lambda chosen: np.array(statistic(chosen)),
        n_resamples=RESAMPLES,
        batch=20,
        vectorized=False,
        method="percentile",
        rng=0,
    )
    return stats.t.ppf((1 + CONFIDENCE) / 2, size - 1) * np.sqrt(size / (size - 1)) * found.standard_error
