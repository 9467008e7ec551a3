"""The positions that a search has come to: a hash table of whole keys, so that no two are ever confused."""

from typing import Any

import numpy as np

from patience_agents.search.keys import MAX_KEY_WORDS
from patience_gym.lowlevel import bits, inlined


@inlined
def clear(visited: np.ndarray) -> int:
    """Returns how many keys there is room for."""
    for slot in range(len(visited)):
        visited[slot, 0] = 0
    return len(visited) * 4 // 5


@inlined
def slot_for(visited: np.ndarray, mixed: np.uint64) -> Any:
    """Where to start looking. It is fetched meanwhile."""
    slot = (mixed >> np.uint64(32)) * np.uint64(len(visited)) >> np.uint64(32)
    bits.prefetch(visited[slot], 0)
    return slot


@inlined
def add_if_new(visited: np.ndarray, slot: Any, key: np.ndarray) -> bool:
    size, words = np.uint64(len(visited)), visited.shape[1]
    if words < MAX_KEY_WORDS and key[words]:  # too long to keep, which at worst makes for more work
        return True
    while visited[slot, 0]:
        word = 0
        while word < words and visited[slot, word] == key[word]:
            word += 1
        if word == words:
            return False
        slot = slot + np.uint64(1) if slot + np.uint64(1) < size else np.uint64(0)
    for word in range(MAX_KEY_WORDS):  # of a known length, or LLVM would call `memcpy`
        if word == words:
            break
        visited[slot, word] = key[word]
    return True
