"""The threads that a run trains with."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from patience_gym.lowlevel import check_count, in_slices

MOST_THREADS = 4  # A minibatch is cut into so many pieces, however many threads there are.

_threads = ContextVar("threads", default=1)


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Use one thread. Small networks gain little from more, and sums then always come in the same order."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def check_threads(count: int, algo: str, device: str) -> None:
    """Raise ValueError unless a run can use so many threads."""
    check_count("threads", count, most=MOST_THREADS)
    if count > 1 and (algo, device) != ("ppo", "cpu"):
        raise ValueError(f"`threads` would change nothing in training {algo} on {device}: only ppo on cpu uses several")


@contextmanager
def training_threads(count: int) -> Iterator[None]:
    """Let `in_threads` use so many."""
    token = _threads.set(count)
    try:
        yield
    finally:
        _threads.reset(token)


def in_threads(function: Callable[..., Any], *arguments: Sequence[Any]) -> list[Any]:
    """Return `list(map(function, *arguments))`, with the calls shared among the run's threads."""
    results = [None] * len(arguments[0])

    def work(indices: np.ndarray) -> None:
        for index in indices:
            results[index] = function(*(items[index] for items in arguments))

    in_slices(work, [np.arange(len(results))], _threads.get(), size=1)
    return results


def even_slices(length: int, most: int) -> list[slice]:
    """Cut `range(length)` into `most` slices, or into fewer if some would be empty."""
    count = min(length, most)
    return [slice(length * number // count, length * (number + 1) // count) for number in range(count)]


def cpu_time() -> float:
    """A clock for the run's work. With one thread, it leaves out whatever else the process is doing."""
    return time.thread_time() if _threads.get() == 1 else time.process_time()
