"""Features that count how often each small pattern occurs, wherever it occurs.

Such a count does not change when piles or suits are exchanged, so a network need not learn that they can be.
"""

import math

import numpy as np

from patience_gym.lowlevel import inlined


class FeatureGroups:
    """Lays out groups of features one after another, after the `size` features that come before them."""

    def __init__(self, size: int = 0) -> None:
        self.size = size

    def add(self, *shape: int) -> int:
        """Add a group with a feature for each cell of an array of this shape. Return the index of the first."""
        start = self.size
        self.size += math.prod(shape)
        return start


@inlined
def clear(out: np.ndarray) -> None:
    """Fill an array with zeros."""
    for index in range(len(out)):
        out[index] = 0


@inlined
def tally(out: np.ndarray, index: int, amount: float) -> None:
    """Add to one feature. An unsigned index spares Numba's check for a negative one."""
    out[np.uint64(index)] += np.float32(amount)
