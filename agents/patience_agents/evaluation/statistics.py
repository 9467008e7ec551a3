"""Estimates with 95% intervals."""

from typing import Any, NamedTuple

import numpy as np
import scipy

CONFIDENCE = 0.95
UPPER_QUANTILE = (1 + CONFIDENCE) / 2
Z = float(scipy.stats.norm.ppf(UPPER_QUANTILE))


class Estimate(NamedTuple):
    """A figure and the ends of its interval. Each is a float, or None where the data give none, as for one deal."""

    value: Any
    low: Any
    high: Any

    def within(self, least: float, most: float) -> "Estimate":
        """The same estimate, with its interval cut to the values that are possible."""
        if self.low is None:
            return self
        low = max(self.low, min(least, self.value))
        high = min(self.high, max(most, self.value))
        return Estimate(self.value, float(low), float(high))


def proportion(successes: int, trials: int) -> Estimate:
    """The share of successes, with the Wilson interval."""
    if not trials:
        return Estimate(None, None, None)
    low, high = scipy.stats.binomtest(int(successes), int(trials)).proportion_ci(CONFIDENCE, method="wilson")
    return Estimate(successes / trials, float(low), float(high))


def pooled_proportion(wins: np.ndarray) -> Estimate:
    """The win rate of several runs on the same deals, given a row of wins for each run.

    The interval is Wilson's, for the number of independent trials that the runs amount to. That is the number of deals
    if the runs agree, and grows as they differ. A few wins say little about how far they agree, so two won and two
    lost deals are added in measuring it.
    """
    runs, deals = wins.shape
    shares = np.append(wins.mean(axis=0), [0, 0, 1, 1])
    trials = deals * min(shares.mean() * (1 - shares.mean()) / shares.var(), runs)
    rate = float(wins.mean())
    weight = Z**2 / trials
    centre = (rate + weight / 2) / (1 + weight)
    margin = np.sqrt(weight * rate * (1 - rate) + weight**2 / 4) / (1 + weight)
    return Estimate(rate, float(centre - margin), float(centre + margin))


def winnable_share(won: int, undecided: int, deals: int) -> Estimate:
    """The share of deals won. Undecided deals count as lost, except at the high end of the interval."""
    return proportion(won, deals)._replace(high=proportion(won + undecided, deals).high)


def mean(values: np.ndarray) -> Estimate:
    """The mean, with Student's t interval."""
    return counted_mean(*np.unique(values, return_counts=True))


def counted_mean(values: np.ndarray, counts: np.ndarray) -> Estimate:
    """The same as `mean`, given how often each value occurs."""
    total = counts.sum()
    centre = float(np.average(values, weights=counts))
    if total < 2:
        return Estimate(centre, None, None)
    error = np.sqrt(np.sum(counts * (values - centre) ** 2) / (total - 1) / total)
    margin = float(scipy.stats.t.ppf(UPPER_QUANTILE, total - 1) * error)
    return Estimate(centre, centre - margin, centre + margin)


def paired_proportions(first: np.ndarray, second: np.ndarray) -> Estimate:
    """How much more often `first` is true than `second`, with the Agresti-Min interval.

    That interval adds half a case to each of the four outcomes, so it does not shrink to nothing when the two agree.
    In place of true or false, a case may have the share of several runs in which it is true.
    """
    leads = first.astype(float) - second
    lead = float(leads.sum())
    cases = len(leads) + 2
    margin = Z * float(np.sqrt(np.square(leads).sum() + 1 - lead**2 / cases)) / cases
    return Estimate(lead / len(leads), lead / cases - margin, lead / cases + margin).within(-1, 1)
