"""Reading a caller's choice of deals, decks or positions to play."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from patience_gym import States
from patience_gym.lowlevel import GameConfig, begin_all, check_count, check_deals, list_starts

Deals = int | Iterable[int]
MAX_DEALS = 10**8  # Their records then take 1.5 GB.


class ChosenDeals(NamedTuple):
    """Deal numbers or, if there are `starts` such as decks and positions, the indices of those."""

    numbers: np.ndarray
    starts: Sequence[Any] | None = None

    def states(self, config: GameConfig) -> States | None:
        return begin_all(config.game, config.rule_options, self.starts) if self.starts else None


def read_starts(
    config: GameConfig, deals: Deals | None, starts: Any, usual: int = 1000, first: int = 0
) -> tuple[GameConfig, ChosenDeals]:
    """Return the game without its option `starts`, and what to play it on.

    That is `deals`, `starts` or the option, whichever is given, or else `usual` deals. A count begins at `first`.
    """
    option = config.given.get("starts")
    if sum(choice is not None for choice in (deals, starts, option)) > 1:
        raise ValueError("give only one of deals, starts and the option `starts`")
    config = config.only(*config.given.keys() - {"starts"})
    if starts is None and option is None:
        return config, ChosenDeals(read_deals(usual if deals is None else deals, first))
    listed: Any = list_starts(config.game, config.rule_options, option if starts is None else starts)
    if len(set(listed)) < len(listed):
        warnings.warn("some starts repeat an earlier one, so the intervals are too narrow", stacklevel=3)
    elif all(isinstance(start, int) for start in listed):
        return config, ChosenDeals(read_deals(listed))
    return config, ChosenDeals(read_deals(len(listed)), listed)


def read_deals(deals: Deals, first: int = 0) -> np.ndarray:
    """Deal numbers as an array, from a count or from the numbers themselves."""
    if isinstance(deals, str) or not isinstance(deals, Iterable):
        deals = range(first, first + check_count("deals", deals))
    if isinstance(deals, range):
        if deals[MAX_DEALS:]:
            raise ValueError(f"one evaluation holds at most {MAX_DEALS:,} deals")
        if deals:
            check_deals([deals[0], deals[-1]])
        numbers = deals.start + deals.step * np.arange(len(deals))
    else:
        numbers = np.asarray(deals if isinstance(deals, np.ndarray) else list(deals))
        if numbers.ndim != 1 or len(np.unique(numbers)) < len(numbers):
            raise ValueError("deals must be a flat list in which no number repeats")
    if not len(numbers):
        raise ValueError("there are no deals to play")
    return check_deals(numbers)
