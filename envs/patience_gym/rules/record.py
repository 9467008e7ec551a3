"""One game's state as a NumPy record, and the handling of its piles.

Piles are linked lists: `top[place]` is a card, and `under[card]` is the card that it lies on. So a move costs the same,
and a record has the same size, however tall a pile grows.

Every record has the same fields, but those that a game does not need have length zero. Compiled code knows each length,
so a branch on `hides_cards(record)` or `goes_by_face(record)` costs nothing.
"""

import ctypes
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from patience_gym.cards import PACK
from patience_gym.jit import bits, sets
from patience_gym.jit.compiler import inlined, known_by_type
from patience_gym.jit.conversions import signed

# The first pack's cards are 0 to 51. These codes follow, and then the second pack's cards.
NONE = 52  # the top of an empty pile, and what lies under a pile's bottom card
UNSEEN = 53  # what lies under a card that is face down, or that has not been seen in the stock
OUT_OF_PLAY = 54
SECOND_PACK = 64
MAX_CODES = SECOND_PACK + PACK

MAX_PLACES = 32
MAX_OPTIONS = 16
MAX_MOVES = 1024
FEW_PLACES = 12  # with so many, and FEW_OPTIONS, a record takes 128 bytes
FEW_OPTIONS = 3
FEW_MOVES = 255  # the most that a game which hides no cards can have
NOWHERE = 64  # as a place

Record: TypeAlias = Any  # one element of an array of records, whose fields compiled code reads as attributes


def record_type(
    places: int, options: int, hides_cards: bool = False, packs: int = 1, by_face: bool = False
) -> np.dtype:
    """The record for a game. Sizes are rounded up, since the general kernels are compiled once for each."""
    if places <= FEW_PLACES and options <= FEW_OPTIONS and not hides_cards:
        return exact_record_type(FEW_PLACES, FEW_OPTIONS, False)
    return exact_record_type(MAX_PLACES, MAX_OPTIONS, hides_cards, packs, by_face)


@cache  # Numba is slow to recognise a type that is equal to one that it knows, but is another object
def exact_record_type(places: int, options: int, hides_cards: bool, packs: int = 1, by_face: bool = False) -> np.dtype:
    cards = PACK * packs
    codes = NONE + 1 if packs == 1 else MAX_CODES

    def if_hidden(length: int) -> tuple[int]:
        return (length if hides_cards else 0,)

    fields = [
        ("top", np.uint8, places),
        ("under", np.uint8, codes),  # `under[NONE]` is NONE, as it is for any other code that is no card
        ("dealt", np.uint8),  # the stock is `deck[dealt:]`
        ("score", np.uint8),
        ("finished", np.bool_),  # the episode has terminated
        ("last_move", np.uint16 if hides_cards else np.uint8),  # for pictures; its highest value at the start
        ("options", np.uint8, options),  # the game's rule options, in the order in which it lists them
        ("steps", np.int32),
        ("deck", np.uint8, cards),
        ("heights", np.uint8, if_hidden(places)),  # face-down cards count too
        ("down", np.uint8, if_hidden(places)),  # how many of each pile's cards are face down
        ("lies_in", np.uint8, if_hidden(cards)),  # for each slot of the deck with a face-down card, its pile; or NONE
        ("covered", np.uint32, if_hidden(1)),  # the set of piles that another one covers
        ("passes", np.uint8, if_hidden(1)),
        ("resigned", np.uint8, if_hidden(1)),  # Numba has no nested arrays of bools
        ("moved", np.uint8, (1 if by_face else 0,)),  # for pictures: the lowest card that was last moved
    ]
    return np.dtype(fields, align=True)


RECORD = record_type(FEW_PLACES, FEW_OPTIONS)  # the smallest


def record_at(layout: np.dtype, address: int) -> Record:
    """The record at an address, for rules that run as Python. Its fields are Python's integers, which do not wrap."""
    return _structure(layout).from_address(address)


@cache
def _structure(layout: np.dtype) -> Any:
    fields = [(name, np.ctypeslib.as_ctypes_type(layout[name])) for name in layout.names or ()]
    return type("Record", (ctypes.Structure,), {"_fields_": fields})


@known_by_type
def hides_cards(record: Record) -> bool:
    """Whether it has room for face-down cards, a seen stock and passes."""
    return len(record.down) > 0


@known_by_type
def goes_by_face(record: Record) -> bool:
    """Whether its game's pack may have copies of a card, which only their codes tell apart."""
    return len(record.moved) > 0


@inlined
def face_of(record: Record, suit_bits: int, card: int) -> int:
    """The face of the card with this code. `suit_bits` has the suit that is printed for each of the codes' four."""
    if goes_by_face(record):
        return 4 * rank(card) + (suit_bits >> 2 * suit(card) & 3)
    return signed(card)


@inlined
def rank(card: int) -> int:
    """Return the rank of `card`, from 0 for an ace to 12 for a king. That of no card is 13."""
    return signed(card) >> 2 & 15


@inlined
def suit(card: int) -> int:
    """Return the suit of `card`: `CLUBS`, `DIAMONDS`, `HEARTS` or `SPADES`."""
    return signed(card) & 3


@inlined
def is_card(record: Record, code: int) -> bool:
    return 0 <= code < len(record.under) and rank(code) < 13


@inlined
def last_index(values: Any, wanted: int) -> int:
    """Where `wanted` is in `under`, `deck` or `lies_in`, or -1."""
    if len(values) > NONE + 1:
        second_half = len(values) - PACK
        found = sets.where_52(values[second_half:], wanted)
        if found:
            return second_half + sets.highest(found)
    return sets.highest(sets.where_52(values, wanted))


@inlined
def count_in(values: Any, wanted: int) -> int:
    """How often `wanted` is among the cards' entries of `under`, or in `lies_in`."""
    count = sets.count_equal(values, wanted)
    if len(values) > NONE + 1:
        count += sets.count_equal(values[len(values) - PACK :], wanted)
    return count


@inlined
def has_resigned(record: Record) -> bool:
    return record.resigned[0] != 0 if hides_cards(record) else False


@inlined
def cards_in_play(record: Record) -> int:
    return len(record.deck) - count_in(record.under, OUT_OF_PLAY)


@inlined
def height(record: Record, place: int) -> int:
    if hides_cards(record):
        return signed(record.heights[place])
    cards = 0
    card = record.top[place]
    while card != NONE:
        cards += 1
        card = record.under[card]
    return cards


@inlined
def has_cards(record: Record, place: int) -> bool:
    if hides_cards(record):
        return record.heights[place] != 0
    return record.top[place] != NONE


@inlined
def add_to_height(record: Record, place: int, cards: int) -> None:
    if hides_cards(record):
        record.heights[place] += cards


@inlined
def note_moved(record: Record, card: int) -> None:
    if goes_by_face(record):
        record.moved[0] = card


@inlined
def piles_showing(record: Record, wanted: int, piles: int) -> int:
    """Those of the first `piles` piles whose top card has the wanted rank, as a set of bits."""
    showing = bits.matches(record.top, 3, wanted << 2)
    if piles > 16:
        showing |= bits.matches(record.top[16:], 3, wanted << 2) << 16
    return showing & (1 << piles) - 1


@inlined
def place_showing(record: Record, card: int) -> int:
    """The place whose top card this is, or NOWHERE."""
    every_place = (1 << len(record.top)) - 1
    return sets.lowest(sets.where_32(record.top, card) & every_place)


@inlined
def find_card(record: Record, card: int) -> tuple[int, int]:
    """A seen card's place, or NOWHERE if it is in the stock; and how many cards lie on it."""
    depth = 0
    place = place_showing(record, card)
    while place == NOWHERE:
        card = last_index(record.under, card)
        if card < 0:
            break
        depth += 1
        place = place_showing(record, card)
    return place, depth


@inlined
def take(record: Record, place: int) -> int:
    """Unlink the top card. Like `put`, this leaves `heights` to the caller."""
    card = record.top[place]
    record.top[place] = record.under[card]
    return card


@inlined
def put(record: Record, card: int, place: int) -> None:
    record.under[card] = record.top[place]
    record.top[place] = card


@inlined
def gather(record: Record) -> None:
    """Clear the piles, leaving the whole deck in the stock."""
    for place in range(len(record.top)):
        record.top[place] = NONE
    for card in range(len(record.under)):
        record.under[card] = UNSEEN
    for code in range(NONE, min(len(record.under), SECOND_PACK)):
        record.under[code] = NONE
    record.dealt = 0
    note_moved(record, 0)
    if hides_cards(record):
        for place in range(len(record.down)):
            record.heights[place] = 0
            record.down[place] = 0
        for slot in range(len(record.lies_in)):
            record.lies_in[slot] = NONE
        record.covered[0] = 0
        record.passes[0] = 0
        record.resigned[0] = False
