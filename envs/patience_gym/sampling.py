"""Random legal actions, at the speed of the engine."""

from typing import Any

import numpy as np
from gymnasium import spaces

from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined, kernel_of

WORD = 56  # bits that can be read in one go from any place in a string of bytes
_PADDING = np.zeros(8, np.uint8)


@kernel_of("the engine")
def _pick_all(words: np.ndarray, width: int, luck: np.ndarray, actions: np.ndarray) -> bool:
    """For each row of `width` bits, pick the set bit that lies the fraction `luck` of the way through."""
    all_had_one = True
    for row in range(len(actions)):
        low = _read(words, row * width, min(width, WORD))
        high = _read(words, row * width + WORD, width - WORD) if width > WORD else 0
        legal = bits.count(low) + bits.count(high)
        chosen = np.int64(luck[row] * legal)
        if width > WORD:
            beyond = -np.int64(chosen >= bits.count(low))  # all ones or none, to select without a branch
            half = high & beyond | low & ~beyond
            actions[row] = (WORD & beyond) + bits.nth(half, chosen - (bits.count(low) & beyond))
        else:
            actions[row] = bits.nth(low, chosen)
        all_had_one &= legal > 0
    return all_had_one


@kernel_of("the engine")
def _pick_all_wide(words: np.ndarray, width: int, luck: np.ndarray, actions: np.ndarray) -> bool:
    """The same for rows of any width, which is slower."""
    all_had_one = True
    for row in range(len(actions)):
        legal = 0
        for start in range(0, width, WORD):
            legal += bits.count(_read(words, row * width + start, min(width - start, WORD)))
        chosen, action = np.int64(luck[row] * legal), 0
        for start in range(0, width, WORD):
            part = _read(words, row * width + start, min(width - start, WORD))
            here = -np.int64(np.uint64(chosen) < np.uint64(bits.count(part)))
            action |= start + bits.nth(part, chosen & here) & here
            chosen -= bits.count(part)
        actions[row] = action
        all_had_one &= legal > 0
    return all_had_one


@inlined
def _read(words: np.ndarray, start: int, length: int) -> int:
    return words[np.uint64(start >> 3)] >> (start & 7) & (1 << length) - 1


def sample_legal(masks: Any, rng: np.random.Generator) -> Any:
    """Draw a uniformly random legal action for one mask, or one for each row of a batch of masks."""
    masks = np.asarray(masks)
    if masks.ndim not in (1, 2) or not masks.shape[-1]:
        raise ValueError(f"masks must have shape (actions,) or (games, actions), not {masks.shape}")
    if not isinstance(rng, np.random.Generator):
        raise ValueError(f"rng must come from numpy.random.default_rng(), not be {type(rng).__name__}")
    rows = masks.reshape(-1, masks.shape[-1])
    actions = pick_legal(rows, rng.random(len(rows)))
    return actions if masks.ndim == 2 else actions[0]


def pick_legal(masks: np.ndarray, luck: np.ndarray) -> np.ndarray:
    """For each mask, the legal action that lies the fraction `luck` of the way through them."""
    games, width = masks.shape
    packed = np.packbits(masks if masks.dtype.kind in "biu" else masks != 0, bitorder="little")
    padded = np.concatenate((packed, _PADDING))
    words = np.ndarray(len(packed) + 1, "<i8", padded, strides=(1,))  # one starts at every byte
    actions = np.empty(games, np.int64)
    all_had_one = (_pick_all if width <= 2 * WORD else _pick_all_wide)(words, width, luck, actions)
    if not all_had_one:
        raise ValueError(f"mask {masks.any(axis=1).argmin()} allows no action")
    return actions


class MoveSpace(spaces.Discrete):
    """`Discrete`, with a masked `sample` that costs less than a step instead of several."""

    def sample(self, mask: Any = None, probability: Any = None) -> np.int64:
        if probability is None and isinstance(mask, np.ndarray) and mask.ndim == 1 and len(mask) == int(self.n):
            legal = mask.nonzero()[0]
            if len(legal):
                return legal[int(self.np_random.random() * len(legal))]
        return super().sample(mask, probability)
