"""Timing workloads in turns."""

import os
import time
from collections.abc import Callable, Mapping
from statistics import median
from typing import NamedTuple

# Does a little work, and returns its steps and the CPU seconds to charge for them, or None for all that passed.
Workload = Callable[[], tuple[int, float | None]]


class Measured(NamedTuple):
    """A figure from each round. Rounds are interleaved, so figures can be divided round by round."""

    rounds: list[float]

    def __truediv__(self, other: "Measured") -> "Measured":
        return Measured([ours / theirs for ours, theirs in zip(self.rounds, other.rounds, strict=True)])

    @property
    def median(self) -> float:
        return median(self.rounds)

    def show(self, unit: float = 1, suffix: str = "") -> str:
        middle, low, high = (_three_digits(value / unit) for value in (self.median, min(self.rounds), max(self.rounds)))
        return f"{middle}{suffix} [{low}, {high}]"


def _three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def rates(
    workloads: Mapping[str, Workload], rounds: int, seconds: float, clock: Callable[[], float] = time.process_time
) -> dict[str, Measured]:
    """Steps per second. Workloads take turns, so that a change in the machine's pace touches all alike."""
    results = {name: Measured([]) for name in workloads}
    for warming_up in [True] + [False] * rounds:
        for name, work in workloads.items():
            steps = 0
            charged = 0.0
            began = clock()
            while (before := clock()) - began < seconds:
                done, own_time = work()
                steps = steps + done
                charged = charged + (clock() - before if own_time is None else own_time)
            if not warming_up:
                results[name].rounds.append(steps / charged)
    return results


def use_one_core() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
