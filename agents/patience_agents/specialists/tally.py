"""Features as tallies: how often each small pattern occurs, wherever it occurs.

A tally does not change when piles or suits are exchanged, so a network need not learn that they can be.
"""

import numpy as np

from patience_gym.lowlevel import inlined


def blocks(*sizes: int) -> tuple[int, ...]:
    """Where each block of features starts, and then the total size."""
    return tuple(int(start) for start in np.cumsum((0, *sizes)))


@inlined
def clear(out: np.ndarray) -> None:
    for index in range(len(out)):
        out[index] = 0


@inlined
def tally(out: np.ndarray, index: int, amount: float) -> None:
    out[np.uint64(index)] += np.float32(amount)
