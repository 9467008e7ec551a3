"""The sum over cards, and its gradient, that both layers of generic features end in."""

import numpy as np

from patience_gym.lowlevel import bits, compiled

WIDTH = 64
SHARE = np.float32(1 / 8)  # of each card in the total, which keeps that near 1

CACHE_LINE = 16  # floats


def aligned(embeddings: np.ndarray) -> np.ndarray:
    """A copy whose rows start on cache lines, which are read a sixth faster."""
    room = np.empty(embeddings.size + CACHE_LINE, np.float32)
    copy = room[-room.ctypes.data // room.itemsize % CACHE_LINE :][: embeddings.size].reshape(embeddings.shape)
    copy[...] = embeddings
    return copy


@compiled
def pool(embeddings: np.ndarray, rows: np.ndarray, ends: np.ndarray, pooled: np.ndarray, gradient: np.ndarray) -> None:
    """Write `pooled`; or else, given room for the embeddings's `gradient`, read it as the gradient at the output.

    `rows` has those that all cards share, and then each card's own. `ends` has where each of those lists ends.
    """
    common, total = bits.scratch(WIDTH, np.float32), bits.scratch(WIDTH, np.float32)
    gathered, is_backward = bits.scratch(WIDTH, np.float32), len(gradient) > 0
    for unit in range(WIDTH):
        common[unit] = gathered[unit] = 0
    for index in range(ends[0]):
        bits.add_floats(embeddings, rows[index] * WIDTH, common, 0, WIDTH)

    for card in range(1, len(ends)):
        own = range(np.uint64(ends[card - 1]), np.uint64(ends[card]))
        bits.copy_bytes(common, 0, total, 0, WIDTH)
        for index in own:
            bits.add_floats(embeddings, rows[index] * WIDTH, total, 0, WIDTH)
        if is_backward:
            for unit in range(WIDTH):
                total[unit] = SHARE * pooled[unit] if total[unit] > 0 else np.float32(0)
            for index in own:
                bits.add_floats(total, 0, gradient, rows[index] * WIDTH, WIDTH)
            bits.add_floats(total, 0, gathered, 0, WIDTH)
        else:
            for unit in range(WIDTH):
                gathered[unit] += total[unit] if total[unit] > 0 else np.float32(0)

    if is_backward:
        for index in range(ends[0]):
            bits.add_floats(gathered, 0, gradient, rows[index] * WIDTH, WIDTH)
    else:
        for unit in range(WIDTH):
            pooled[unit] = SHARE * gathered[unit]
