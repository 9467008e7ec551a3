"""Estimates with 95% intervals."""

from typing import NamedTuple

import numpy as np
from scipy import stats

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    """The bounds are None where the data give none, as for a single deal."""

    value: float | None
    low: float | None
    high: float | None

    def within(self, least: float, most: float) -> "Estimate":
        """The interval without the part that is impossible."""
        if self.value is None or self.low is None or self.high is None:
            return self
        low, high = max(self.low, min(least, self.value)), min(self.high, max(most, self.value))
        return Estimate(self.value, float(low), float(high))


def proportion(successes: int, trials: int) -> Estimate:
    """With the Wilson interval."""
    if not trials:
        return Estimate(None, None, None)
    interval = stats.binomtest(int(successes), int(trials)).proportion_ci(CONFIDENCE, method="wilson")
    return Estimate(successes / trials, float(interval.low), float(interval.high))


def pooled_proportion(wins: np.ndarray) -> Estimate:
    """Of several runs on the same deals, with the Wilson interval for the number of trials that they amount to.

    That is the number of deals if the runs agree, and more as far as they differ. Two won and two lost deals are added
    in telling which, since a few wins say little.
    """
    shares = np.append(wins.mean(axis=0), [0, 0, 1, 1])
    trials = wins.shape[1] * min(shares.mean() * (1 - shares.mean()) / shares.var(), len(wins))
    rate, weight = float(wins.mean()), stats.norm.ppf((1 + CONFIDENCE) / 2) ** 2 / trials
    centre, margin = rate + weight / 2, np.sqrt(weight * rate * (1 - rate) + weight**2 / 4)
    return Estimate(rate, float(centre - margin) / (1 + weight), float(centre + margin) / (1 + weight))


def winnable_share(won: int, undecided: int, deals: int) -> Estimate:
    """The undecided deals count as lost for the share and its low end, and as won for its high end."""
    return proportion(won, deals)._replace(high=proportion(won + undecided, deals).high)


def mean(values: np.ndarray) -> Estimate:
    """With Student's t interval."""
    return counted_mean(*np.unique(values, return_counts=True))


def counted_mean(values: np.ndarray, counts: np.ndarray) -> Estimate:
    """`mean`, given how often each value occurs."""
    total, centre = int(counts.sum()), float(np.average(values, weights=counts))
    if total < 2:
        return Estimate(centre, None, None)
    error = np.sqrt(np.sum(counts * (values - centre) ** 2) / (total - 1) / total)
    margin = float(stats.t.ppf((1 + CONFIDENCE) / 2, total - 1) * error)
    return Estimate(centre, centre - margin, centre + margin)


def paired_proportions(first: np.ndarray, second: np.ndarray) -> Estimate:
    """How much more often `first` is true, with the Agresti-Min interval.

    That adds half a case to each of the four outcomes, so it does not shrink to nothing when the two agree. Either
    may have, for each case, the share of several runs in which it is true.
    """
    leads = first.astype(np.float32) - second
    lead, cases = float(leads.sum(dtype=np.float64)), len(first) + 2
    error = np.sqrt(np.square(leads).sum(dtype=np.float64) + 1 - lead**2 / cases) / cases
    margin = float(stats.norm.ppf((1 + CONFIDENCE) / 2) * error)
    return Estimate(lead / len(first), max(lead / cases - margin, -1.0), min(lead / cases + margin, 1.0))
