"""Statistics across training seeds, after Agarwal et al. (2021). Each takes a figure for every seed and deal.

Seeds and deals are both resampled, the deals alike for all seeds. A percentile interval from a few seeds is far too
narrow, so each source's standard error is scaled by Student's t for its own size, and the two are combined.
Resampling says too little of rare wins, so the deals' part is never less than a single run's method would make it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import stats

from patience_agents.evaluation.statistics import (
    CONFIDENCE,
    Estimate,
    mean,
    paired_proportions,
    pooled_proportion,
    proportion,
)

RESAMPLES = 400


def mean_and_iqm(figures: np.ndarray) -> tuple[Estimate, Estimate]:
    """The mean of the seeds' means, and the mean of the middle half of them."""
    by_deals = pooled_proportion(figures) if figures.dtype == np.bool_ else mean(figures.mean(axis=0))
    middle, iqm = _estimates(lambda means: [means.mean(), stats.trim_mean(means, 0.25)], figures, at_least=by_deals)
    return middle, iqm


def lead(first: np.ndarray, second: np.ndarray) -> Estimate:
    """How far the first's mean is ahead, on the same deals."""
    ours, theirs = first.mean(axis=0), second.mean(axis=0)
    by_deals = paired_proportions(ours, theirs) if first.dtype == np.bool_ else mean(ours - theirs)
    return _estimates(lambda ours, theirs: [ours.mean() - theirs.mean()], first, second, at_least=by_deals)[0]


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


def _estimates(
    statistic: Callable[..., Sequence[float]], *sides: np.ndarray, at_least: Any = (0, 0, 0)
) -> list[Estimate]:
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
    by_deals, (centre, low, high) = _margin(on_deals, deals), at_least
    below, above = (
        np.sqrt(np.square([*margins, np.maximum(by_deals, reach)]).sum(axis=0))
        for reach in (centre - low, high - centre)
    )
    if sides[0].dtype == np.bool_:  # resampling cannot bring up a win or a loss that was too rare to be seen
        below, above = np.maximum([below, above], proportion(0, deals).high or 0)
    return [Estimate(*map(float, ends)) for ends in zip(values, values - below, values + above, strict=True)]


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
