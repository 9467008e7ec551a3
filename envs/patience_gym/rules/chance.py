"""Random numbers and shuffles. Deal numbers depend on every line here, so none may change.

The generator is SplitMix64. Its whole state is one integer, which callers keep.
"""

from typing import TypeVar

import numpy as np

from patience_gym.cards import PACK
from patience_gym.jit.compiler import inlined
from patience_gym.rules.record import SECOND_PACK, Record

FIRST_UNNUMBERED_DEAL = 2**32  # deals below this are kept for evaluation
DEAL_LIMIT = 2**63

Bits = TypeVar("Bits", np.uint64, np.ndarray)
STRIDE = np.uint64(0x9E3779B97F4A7C15)


@inlined
def scramble(bits: Bits) -> Bits:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def draw(state: np.uint64, count: int) -> tuple[np.uint64, int]:
    """Return the next state and a number in `range(count)`, uniform to within count / 2**32."""
    state += STRIDE
    return state, np.int64(scramble(state) >> np.uint64(32)) * count >> 32  # type: ignore[return-value]


@inlined
def draw_deal(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Return the next state and the number of a deal that evaluation never uses."""
    state += STRIDE
    return state, scramble(state) >> np.uint64(1) | np.uint64(FIRST_UNNUMBERED_DEAL)


@inlined
def shuffle(record: Record, state: np.uint64) -> np.uint64:
    """Fill the deck with a uniformly random order of the pack, by inside-out Fisher-Yates."""
    spare = np.uint64(6 if len(record.deck) == PACK else 7)  # bits, so that a fraction times a card's number fits
    point = np.uint64(64) - spare
    for first in range(0, len(record.deck), 4):
        state += STRIDE
        fraction = scramble(state) >> spare  # It serves four cards, with a bias below 2**-30.
        for card in range(first, first + 4):
            fraction *= np.uint64(card + 1)
            place = fraction >> point
            fraction -= place << point
            record.deck[card] = record.deck[place]
            record.deck[place] = card if card < PACK else card + SECOND_PACK - PACK
    return state


def streams(seed: int | None, slots: np.ndarray) -> np.ndarray:
    """A generator state for each slot. Hashing keeps neighbouring seeds from sharing deals."""
    if seed is not None and (isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0):
        raise ValueError(f"a seed is a whole number from 0 up, not {seed!r}")
    key = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return scramble(key.astype(np.uint64) + scramble(slots.astype(np.uint64)))
