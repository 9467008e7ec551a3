"""Face-down cards, and piles that cover others.

A card is unseen exactly when `under[card]` is UNSEEN, be it in the stock or face down. Which one lies where is only in
`deck`, so nothing that reads `top` and `under` can depend on it. A face-down card keeps the slot of `deck` that it was
dealt from, and `lies_in` has its pile.

Each function serves any record. With no room for face-down cards, it finds none.
"""

from typing import Any

from patience_gym.cards import PACK
from patience_gym.jit import sets
from patience_gym.jit.compiler import inlined
from patience_gym.jit.conversions import signed
from patience_gym.rules.record import NONE, Record, hides_cards, last_index, put

ALL_CARDS = (1 << PACK) - 1


@inlined
def face_down(record: Record, place: int) -> int:
    """How many of its cards are."""
    return signed(record.down[place]) if hides_cards(record) else 0


@inlined
def face_down_slots(record: Record, first: int) -> int:
    """Of the 52 slots of the deck from the `first`, the set of those that hold a face-down card."""
    return ALL_CARDS ^ sets.where_52(record.lies_in[first:], NONE) if hides_cards(record) else 0


@inlined
def face_down_slot(record: Record, pile: int, depth: int) -> int:
    """The slot of the face-down card with `depth` other such cards on it, or -1. The highest holds the uppermost."""
    for first in range(len(record.lies_in) - PACK, -1, -PACK):
        slots = sets.where_52(record.lies_in[first:], pile)
        while slots:
            if depth == 0:
                return first + sets.highest(slots)
            slots ^= 1 << sets.highest(slots)
            depth -= 1
    return -1


@inlined
def covered_piles(record: Record) -> int:
    return signed(record.covered[0]) if hides_cards(record) else 0


@inlined
def is_covered(record: Record, pile: int) -> bool:
    return covered_piles(record) >> pile & 1 != 0


@inlined
def note_covered(record: Record, covers: Any, piles: int) -> None:
    """`covers` has, for each pile, the set of those that cover it."""
    if hides_cards(record):
        filled = ~sets.where_32(record.heights, 0)
        covered = 0
        for pile in range(piles):
            covered |= signed(covers[pile] & filled != 0) << pile
        record.covered[0] = covered


@inlined
def piles_to_turn(record: Record) -> int:
    """Those whose top card is face down, and free."""
    if hides_cards(record):
        return sets.where_32(record.top, NONE) & ~sets.where_32(record.down, 0) & ~covered_piles(record)
    return 0


@inlined
def turn_up_free_cards(record: Record) -> None:
    if hides_cards(record):
        piles = piles_to_turn(record)
        while piles:
            pile = sets.lowest(piles)
            piles &= piles - 1
            slot = last_index(record.lies_in, pile)
            put(record, record.deck[slot], pile)
            record.lies_in[slot] = NONE
            record.down[pile] -= 1
