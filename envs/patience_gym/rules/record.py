"""One game's state as a NumPy record, and the handling of cards that all games share.

Piles are linked lists: `top[pile]` is a card, and `under[card]` is the card that it lies on. So a
move costs the same, and a record has the same size, however tall a pile grows.
"""

import ctypes
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np

from patience_gym.cards import PACK
from patience_gym.jit import bits, sets
from patience_gym.jit.compiler import inlined
from patience_gym.jit.conversions import signed
from patience_gym.jit.overloads import by_field

NONE = 52  # the top of an empty pile, and what lies under a pile's bottom card
IN_STOCK = UNSEEN = 53  # on the extended record, a face-down card is unseen too
OUT_OF_PLAY = 54
MAX_PILES = 12  # of the smallest record, which takes 128 bytes
MAX_PLACES = 32
NO_MOVE = 255  # also the most actions that the basic record can name
MAX_MOVES = 1024


def record_type(places: int, options: int, extended: bool = False) -> np.dtype:
    """Games of one size share one object: Numba is slow to recognise another that is merely equal."""
    if extended:
        return _record_type(MAX_PLACES, max(options, 4), True)
    return _record_type(max(places, MAX_PILES), max(options, 3), False)


_EXTENSION = [
    ("heights", np.uint8, MAX_PLACES),
    ("down", np.uint8, MAX_PLACES),  # how many of each pile's cards are face down
    ("lies_in", np.uint8, PACK),  # for each slot of the deck that holds a face-down card, its pile; or else NONE
    ("covered", np.uint32),  # the set of piles that another one covers
    ("passes", np.uint8),
    ("resigned", np.bool_),
]


@cache
def _record_type(places: int, options: int, extended: bool) -> np.dtype:
    return np.dtype(
        [
            ("top", np.uint8, places),
            ("under", np.uint8, PACK + 1),  # the spare entry makes `under[NONE]` be NONE
            ("dealt", np.uint8),  # the stock is `deck[dealt:]`
            ("score", np.uint8),
            ("finished", np.bool_),  # the episode has terminated
            ("last_move", np.uint16 if extended else np.uint8),  # for pictures; its highest value at the start
            ("options", np.uint8, options),  # the game's rule options, in the order in which it lists them
            ("steps", np.int32),
            ("deck", np.uint8, PACK),
            *(_EXTENSION if extended else ()),
        ],
        align=True,
    )


RECORD = record_type(MAX_PILES, 0)
Record: TypeAlias = Any  # one element of such an array, whose fields compiled code reads as attributes

extended_as = partial(by_field, "down")  # gives a function another body for the extended record


def has_extension(record: np.dtype) -> bool:
    return "down" in (record.names or ())


def record_at(record: np.dtype, address: int) -> Record:
    """The record at an address, for rules that run as Python. Its fields are Python's integers, which do not wrap."""
    return _structure(record).from_address(address)


@cache
def _structure(record: np.dtype) -> Any:
    fields = [(name, np.ctypeslib.as_ctypes_type(record[name])) for name in record.names or ()]
    return type("Record", (ctypes.Structure,), {"_fields_": fields})


@inlined
def rank(card: int) -> int:
    """0 for an ace to 12 for a king, and 13 for NONE."""
    return signed(card) >> 2


@inlined
def suit(card: int) -> int:
    return signed(card) & 3


@inlined
def piles_showing(record: Record, wanted: int, piles: int) -> int:
    """Those of the first `piles` piles whose top card has the wanted rank, as a set of bits."""
    showing = bits.matches(record.top, 3, wanted << 2)
    if piles > 16:
        showing |= bits.matches(record.top[16:], 3, wanted << 2) << 16
    return showing & (1 << piles) - 1


@inlined
def stock_size(record: Record) -> int:
    return PACK - record.dealt


@inlined
def next_in_stock(record: Record) -> int:
    return record.deck[record.dealt] if record.dealt < PACK else NONE


@inlined
def height(record: Record, pile: int) -> int:
    cards, card = 0, record.top[pile]
    while card != NONE:
        cards, card = cards + 1, record.under[card]
    return cards


@inlined
def cards_in_play(record: Record) -> int:
    return PACK - sets.count_equal(record.under, OUT_OF_PLAY)


@inlined
def take(record: Record, pile: int) -> int:
    card = record.top[pile]
    record.top[pile] = record.under[card]
    return card


@inlined
def put(record: Record, card: int, pile: int) -> None:
    record.under[card] = record.top[pile]
    record.top[pile] = card


@inlined
def deal_card(record: Record, pile: int) -> None:
    dealt = record.dealt  # read once, since LLVM cannot tell that `put` leaves it alone
    put(record, record.deck[dealt], pile)
    record.dealt = dealt + 1


@inlined
def _gather(record: Record) -> None:
    for pile in range(len(record.top)):
        record.top[pile] = NONE
    for card in range(PACK):
        record.under[card] = IN_STOCK
    record.under[NONE] = NONE
    record.dealt = 0


def _gather_extended(record: Record) -> None:
    _gather(record)
    for place in range(MAX_PLACES):
        record.heights[place] = record.down[place] = 0
    for slot in range(PACK):
        record.lies_in[slot] = NONE
    record.covered = record.passes = record.resigned = 0


@extended_as(_gather_extended)
def gather(record: Record) -> None:
    """Clear the piles, leaving the whole deck in the stock."""
    _gather(record)
