"""Random legal actions, at the speed of the engine."""

from typing import Any

import numpy as np
from gymnasium import spaces

from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined, kernel_of
from patience_gym.jit.conversions import signed

WORD = 56  # so many bits can be read in one load, starting at any bit of a string of bytes
_PADDING = np.zeros(8, np.uint8)


def sample_legal(masks: Any, rng: np.random.Generator) -> Any:
    """Draw uniformly random legal actions.

    Args:
        masks: One mask, or a batch with a mask in each row.
        rng: A generator from `numpy.random.default_rng`.

    Returns:
        An action for one mask, or an array of actions for a batch.
    """
    masks = np.asarray(masks)
    if masks.ndim not in (1, 2) or not masks.shape[-1]:
        raise ValueError(f"masks must have shape (actions,) or (games, actions), not {masks.shape}")
    if not isinstance(rng, np.random.Generator):
        raise ValueError(f"rng must come from numpy.random.default_rng(), not be {type(rng).__name__}")
    rows = masks.reshape(-1, masks.shape[-1])
    actions = pick_legal(rows, rng.random(len(rows)))
    return actions if masks.ndim == 2 else actions[0]


def pick_legal(masks: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """For each mask, return the legal action that lies its fraction of the way through the legal ones."""
    games, width = masks.shape
    packed = np.packbits(masks if masks.dtype.kind in "biu" else masks != 0, bitorder="little")
    padded = np.concatenate((packed, _PADDING))
    words = np.ndarray(len(packed) + 1, "<i8", padded, strides=(1,))  # a word starts at every byte
    actions = np.empty(games, np.int64)
    if not _pick_all(words, width, fractions, actions):
        raise ValueError(f"mask {masks.any(axis=1).argmin()} allows no action")
    return actions


@kernel_of("the engine")
def _pick_all(words: np.ndarray, width: int, fractions: np.ndarray, actions: np.ndarray) -> bool:
    """Narrow masks get copies of the loop with a constant number of words, which the compiler unrolls."""
    words_per_row = (width + WORD - 1) // WORD
    if words_per_row == 1:
        return _pick_in_rows(words, width, 1, fractions, actions)
    if words_per_row == 2:
        return _pick_in_rows(words, width, 2, fractions, actions)
    return _pick_in_rows(words, width, words_per_row, fractions, actions)


@inlined
def _pick_in_rows(
    words: np.ndarray, width: int, words_per_row: int, fractions: np.ndarray, actions: np.ndarray
) -> bool:
    """Pick a set bit in each row of `width` bits. Return whether every row had one."""
    all_had_one = True
    for row in range(len(actions)):
        legal = 0
        for word in range(words_per_row):
            legal += bits.count(_read_word(words, width, row, word))
        all_had_one &= legal > 0
        to_skip = int(fractions[row] * legal)
        marked = _read_word(words, width, row, 0)
        start = 0
        for word in range(1, words_per_row):
            is_later = -signed(to_skip >= bits.count(marked))  # all ones or none, to need no branch
            to_skip -= bits.count(marked) & is_later
            start += WORD & is_later
            marked = (_read_word(words, width, row, word) & is_later) | (marked & ~is_later)
        actions[row] = start + bits.nth(marked, to_skip)
    return all_had_one


@inlined
def _read_word(words: np.ndarray, width: int, row: int, word: int) -> int:
    first_bit = row * width + word * WORD
    length = min(width - word * WORD, WORD)
    return (words[np.uint64(first_bit >> 3)] >> (first_bit & 7)) & ((1 << length) - 1)


class MoveSpace(spaces.Discrete):
    """`Discrete`, with a quicker masked `sample`. Gymnasium's own takes as long as several steps."""

    def sample(self, mask: Any = None, probability: Any = None) -> np.int64:
        if probability is None and isinstance(mask, np.ndarray) and mask.ndim == 1 and len(mask) == int(self.n):
            legal = mask.nonzero()[0]
            if len(legal):
                return legal[int(self.np_random.random() * len(legal))]
        return super().sample(mask, probability)
