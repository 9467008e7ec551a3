"""A hash set for compiled searches, with open addressing.

A set is a flat array of uint64 words, in which each slot has as many words as a key. A slot is empty if its first word
is zero, so no key may start with zero. The caller must always leave some slots empty.

A search that proves something stores whole keys, so that it never confuses two positions. Other searches store only
hashes, which are keys of one word.
"""

from typing import Any

import numpy as np

from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined
from patience_gym.rules.chance import STRIDE


@inlined
def clear_keys(slots: np.ndarray, words: int) -> int:
    """Empty a set whose keys have so many words. Return how many keys it can hold and still be quick."""
    count = len(slots) // words
    for slot in range(count):
        slots[slot * words] = 0
    return count * 4 // 5


@inlined
def prefetch_key(slots: np.ndarray, words: int, hashed: Any) -> None:
    """Start to fetch the memory that `add_key` will read for a key with this hash."""
    start = _first_slot(slots, words, hashed)
    bits.prefetch(slots, start)
    bits.prefetch(slots, start + words - 1)


@inlined
def add_key(slots: np.ndarray, key: np.ndarray, hashed: Any) -> bool:
    """Add a key, given its hash. Return whether it was new."""
    slot = slots[_find(slots, key, hashed) :]
    if slot[0]:
        return False
    for word in range(len(key)):
        slot[word] = key[word]
    return True


@inlined
def add_hash(slots: np.ndarray, hashed: Any) -> bool:
    """Add a hash to a set of hashes. Return whether it was new."""
    key = bits.scratch(1, np.uint64)
    key[0] = max(np.uint64(hashed), np.uint64(1))
    return add_key(slots, key, key[0])


@inlined
def _first_slot(slots: np.ndarray, words: int, hashed: Any) -> int:
    fraction = np.uint64(hashed) * STRIDE >> np.uint64(32)
    slot = fraction * np.uint64(len(slots) // words) >> np.uint64(32)
    return np.int64(slot) * words  # type: ignore[return-value]


@inlined
def _find(slots: np.ndarray, key: np.ndarray, hashed: Any) -> int:
    """The index of the slot that holds the key, or else of the empty slot where it belongs."""
    words = len(key)
    start = _first_slot(slots, words, hashed)
    while slots[np.uint64(start)]:  # an unsigned index needs no test for counting from the end
        difference = np.uint64(0)
        for word in range(words):
            difference |= slots[np.uint64(start + word)] ^ key[word]
        if not difference:
            break
        start += words
        if start + words > len(slots):
            start = 0
    return start
