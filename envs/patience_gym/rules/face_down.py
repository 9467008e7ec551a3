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
from patience_gym.rules.record import NONE, UNSEEN, Record, last_index, put

ALL_CARDS = (1 << PACK) - 1


@inlined
def unseen_cards(record: Record) -> int:
    return sets.where_52(record.under, UNSEEN)


@inlined
def face_down(record: Record, place: int) -> int:
    """How many of its cards are."""
    return signed(record.down[place]) if len(record.down) else 0


@inlined
def face_down_slots(record: Record) -> int:
    """The set of the deck's slots that hold a face-down card."""
    return ALL_CARDS ^ sets.where_52(record.lies_in, NONE) if len(record.lies_in) else 0


@inlined
def slots_in_pile(record: Record, pile: int) -> int:
    """Those of one pile's face-down cards. The highest holds the uppermost."""
    return sets.where_52(record.lies_in, pile) if len(record.lies_in) else 0


@inlined
def covered_piles(record: Record) -> int:
    return signed(record.covered[0]) if len(record.covered) else 0


@inlined
def is_covered(record: Record, pile: int) -> bool:
    return covered_piles(record) >> pile & 1 != 0


@inlined
def note_covered(record: Record, covers: Any, piles: int) -> None:
    """`covers` has, for each pile, the set of those that cover it."""
    if len(record.covered):
        filled = ~sets.where_32(record.heights, 0)
        covered = 0
        for pile in range(piles):
            covered |= signed(covers[pile] & filled != 0) << pile
        record.covered[0] = covered


@inlined
def piles_to_turn(record: Record) -> int:
    """Those whose top card is face down, and free."""
    if len(record.down):
        return sets.where_32(record.top, NONE) & ~sets.where_32(record.down, 0) & ~covered_piles(record)
    return 0


@inlined
def turn_up_free_cards(record: Record) -> None:
    if len(record.down):
        piles = piles_to_turn(record)
        while piles:
            pile = sets.lowest(piles)
            piles &= piles - 1
            slot = last_index(record.lies_in, pile)
            put(record, record.deck[slot], pile)
            record.lies_in[slot] = NONE
            record.down[pile] -= 1
