"""Sharing slices of a batch among threads. Kernels release the GIL, so plain threads run in parallel."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

import numpy as np

SLICE = 8192  # so many games' state stays in the processor's cache from one kernel to the next


def in_slices(work: Callable[..., None], arrays: Sequence[np.ndarray], threads: int, size: int = SLICE) -> None:
    """Call `work` on matching slices of the arrays, until all rows are done."""
    if len(arrays[0]) <= size:
        work(*arrays)
        return
    pending = iter(range(0, len(arrays[0]), size))  # shared: each thread takes the next slice

    def drain() -> None:
        for start in pending:
            work(*(array[start : start + size] for array in arrays))

    helper_count = min(threads - 1, len(arrays[0]) // size)
    helpers = [_pool(os.getpid(), threads - 1).submit(drain) for _ in range(helper_count)]
    try:
        drain()
    finally:
        wait(helpers)
    for helper in helpers:
        helper.result()


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked child inherits a pool but none of its threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="patience-gym")
