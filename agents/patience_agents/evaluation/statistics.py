"""Estimates with 95% intervals."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit  # `scipy.stats` takes most of a second to import.

UPPER_QUANTILE = 0.975
Z = float(ndtri(UPPER_QUANTILE))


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


def student_t(freedom: Any) -> Any:
    """How many standard errors each end of an interval lies from a mean, with so many degrees of freedom."""
    return stdtrit(freedom, UPPER_QUANTILE)


def proportion(successes: int, trials: int) -> Estimate:
    """The share of successes, with the Wilson interval."""
    return _wilson(successes / trials, trials) if trials else Estimate(None, None, None)


def _wilson(rate: float, trials: float) -> Estimate:
    """Each end is measured from its own side, so that a rate of 0 or 1 is exactly one of them."""
    weight = Z**2 / trials
    margin = math.sqrt(weight * rate * (1 - rate) + weight**2 / 4)
    low = (rate + weight / 2 - margin) / (1 + weight)
    high = 1 - (1 - rate + weight / 2 - margin) / (1 + weight)
    return Estimate(float(rate), float(low), float(high))


def pooled_proportion(wins: np.ndarray) -> Estimate:
    """The win rate of several runs on the same deals, given a row of wins for each run.

    The interval is Wilson's, for the number of independent trials that the runs amount to. That is the number of deals
    if the runs agree, and grows as they differ. A few wins say little about how far they agree, so two won and two
    lost deals are added in measuring it.
    """
    runs, deals = wins.shape
    shares = np.append(wins.mean(axis=0), [0, 0, 1, 1])
    trials = deals * min(shares.mean() * (1 - shares.mean()) / shares.var(), runs)
    return _wilson(wins.mean(), trials)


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
    margin = float(student_t(total - 1) * error)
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
