"""What a player sees. Only the open observation reads the order of the unseen cards.

The compact observation is the visible part of a table. The default one has one-hot features for the cards
near the top and some facts about each pile, and ends with the compact one, so the two hold the same knowledge.
"""

from functools import cache
from types import ModuleType
from typing import Any, NamedTuple, cast

import numpy as np
from gymnasium import spaces

from patience_gym.cards import PACK
from patience_gym.engine import extended_observation as extended
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined
from patience_gym.jit.fingerprint import fingerprint
from patience_gym.jit.overloads import extended_as
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import NONE, OUT_OF_PLAY, UNSEEN, Record
from patience_gym.rules.stock import next_in_stock, seen_top, stock_size

SHOWN_DEPTH = 3
MAX_COMPACT_SIZE = extended.MAX_COMPACT_SIZE
_CARD_FACTS_SIZE = PACK * len(extended.CARD_FACTS)
COMPACT_SCALE = 64  # a power of two, so that scaling loses nothing
# A batch outgrows the cache, so each write asks for the memory this many values on, which arrives while we work.
_AHEAD = 1024
_LAYOUT = (
    *("PLACES", "STOCK_FACE_UP", "SUITS_MATTER", "PILE_FACTS", "write_pile_facts", "RECORD"),
    *("HIDES_CARDS", "SHOWN_DEPTH", "GROUPS", "COVERS", "HAS_COVERS"),
)
_ONE_HOT_ROOM = 32
_ONE_HOT = np.zeros((PACK + 1) * _ONE_HOT_ROOM, np.float32)
_ONE_HOT[[card * _ONE_HOT_ROOM + place for card in range(PACK) for place in (card // 4, 13 + card % 4)]] = 1


class Part(NamedTuple):
    size: int
    meaning: str


@inlined
def compact_size(rules: CompiledRules) -> int:
    return rules.PLACES + PACK + 2 + rules.HIDES_CARDS * (rules.PLACES + 2)


@inlined
def card_size(rules: CompiledRules) -> int:
    return 13 + 4 * rules.SUITS_MATTER


def parts(rules: CompiledRules, kind: str) -> list[Part]:
    """The parts of an observation, in order."""
    unseen, pile = ("unseen", "place") if rules.HIDES_CARDS else ("in the stock", "pile")
    by_face = ", going by its face-up cards" * rules.HIDES_CARDS
    if kind == "compact" and rules.HIDES_CARDS:
        return [
            Part(rules.PLACES, f"each place's top card, or {NONE} if it shows none"),
            Part(
                PACK,
                f"for each card, the card that it lies on, in the stock too; {NONE} if that is none or unseen; "
                f"{UNSEEN} if it is unseen itself, {OUT_OF_PLAY} out of play",
            ),
            Part(1, "cards in the stock"),
            Part(1, f"the stock's top card, or {NONE} if it is unseen"),
            Part(rules.PLACES, "each place's face-down cards"),
            Part(1, "passes that are over, if they are limited"),
            Part(1, "1 if the player has resigned"),
        ]
    if kind == "compact":
        return [
            Part(rules.PLACES, f"each pile's top card, or {NONE} if it is empty"),
            Part(
                PACK,
                f"for each card, the card that it lies on; {NONE} at the bottom of a pile, "
                f"{UNSEEN} in the stock, {OUT_OF_PLAY} out of play",
            ),
            Part(1, "cards in the stock"),
            Part(1, f"the stock's face-up card, or {NONE} if none shows"),
        ]
    if kind == "open":
        counting_on = ", counting on through the face-down cards, pile by pile and from the bottom" * rules.HIDES_CARDS
        return [
            *parts(rules, "default"),
            Part(PACK, f"for each card, its place in the stock (from 1{counting_on}, or else 0) / {COMPACT_SCALE}"),
        ]
    one_hot = "rank (13) and suit (4)" if rules.SUITS_MATTER else "rank (13)"
    top_cards = f"top {rules.SHOWN_DEPTH} cards from the top down" if rules.SHOWN_DEPTH > 1 else "top card"
    return [
        *[Part(_CARD_FACTS_SIZE, f"for each card: {'; '.join(extended.CARD_FACTS)}")] * rules.HIDES_CARDS,
        Part(
            rules.PLACES * rules.SHOWN_DEPTH * card_size(rules), f"for each {pile}, its {top_cards}: one-hot {one_hot}"
        ),
        Part(card_size(rules), f"the stock's face-up card, if one shows: one-hot {one_hot}"),
        Part(rules.PLACES * len(rules.PILE_FACTS), f"for each {pile}{by_face}: {'; '.join(rules.PILE_FACTS)}"),
        Part(PACK, f"for each card, 1 if it is {unseen}"),
        Part(compact_size(rules), f"the compact observation divided by {COMPACT_SCALE}"),
    ]


@cache
def width_and_type(rules: CompiledRules, kind: str) -> tuple[int, Any]:
    return sum(part.size for part in parts(rules, kind)), np.dtype(np.uint8 if kind == "compact" else np.float32)


def space(rules: CompiledRules, kind: str) -> spaces.Box:
    width, dtype = width_and_type(rules, kind)
    return spaces.Box(0, OUT_OF_PLAY if kind == "compact" else 1, (width,), dtype)


_layouts: dict[str, CompiledRules] = {}


@cache
def layout_of(rules: CompiledRules) -> CompiledRules:
    """The part of the rules that observing needs. An edit to a game seldom changes it, so its kernels stay compiled."""
    members = [(name, getattr(rules, name)) for name in _LAYOUT]
    layout = ModuleType(f"layout_{fingerprint(*members)}")
    names = [f"{value.__module__}.{value.__qualname__}" if callable(value) else value for _, value in members]
    vars(layout).update(members, owner=str(names))
    return _layouts.setdefault(layout.__name__, cast(CompiledRules, layout))


def _seen_top(rules: CompiledRules, record: Record) -> int:
    return seen_top(record)


@extended_as(_seen_top)
def face_up_card(rules: CompiledRules, record: Record) -> int:
    return next_in_stock(record) if rules.STOCK_FACE_UP else NONE


@extended_as(extended.write_compact)
def write_compact(rules: CompiledRules, record: Record, out: np.ndarray) -> None:
    bits.copy_bytes(record.top, 0, out, 0, rules.PLACES)
    bits.copy_bytes(record.under, 0, out, rules.PLACES, PACK)
    out[rules.PLACES + PACK] = stock_size(record)
    out[rules.PLACES + PACK + 1] = face_up_card(rules, record)


@inlined
def write_card(rules: CompiledRules, card: int, out: np.ndarray, start: int) -> None:
    """This spills a little into what comes next, since one wide store costs less than several narrow ones."""
    bits.prefetch(out, start + _AHEAD)
    bits.copy_bytes(_ONE_HOT, card * _ONE_HOT_ROOM, out, start, 16 + 4 * rules.SUITS_MATTER)


@inlined
def _write_basic_default(rules: CompiledRules, given: Record, out: np.ndarray) -> None:
    own = bits.scratch(1, rules.RECORD)  # which no write to `out` can change, so nothing is read or worked out twice
    own[0] = given
    record, start = own[0], 0
    for pile in range(rules.PLACES):
        card = record.top[pile]
        for _ in range(rules.SHOWN_DEPTH):
            write_card(rules, card, out, start)
            card, start = record.under[card], start + card_size(rules)
    write_card(rules, face_up_card(rules, record), out, start)
    start += card_size(rules)
    for pile in range(rules.PLACES):
        bits.prefetch(out, start + _AHEAD)
        rules.write_pile_facts(record, pile, out[start:])
        start += len(rules.PILE_FACTS)
    for card in (0, 16, 32, PACK - 16):
        bits.prefetch(out, start + card + _AHEAD)
        bits.flag_bytes(record.under, card, out, start + card, UNSEEN)
    start += PACK
    for pile in range(0, rules.PLACES, 16):
        bits.widen_bytes(record.top, pile, out, start + pile, 1 / COMPACT_SCALE)
    start += rules.PLACES
    for card in (0, 16, 32, PACK - 16):
        bits.prefetch(out, start + card + _AHEAD)
        bits.widen_bytes(record.under, card, out, start + card, 1 / COMPACT_SCALE)
    out[start + PACK] = np.float32(stock_size(record)) / np.float32(COMPACT_SCALE)
    out[start + PACK + 1] = np.float32(face_up_card(rules, record)) / np.float32(COMPACT_SCALE)


def _write_extended_default(rules: CompiledRules, record: Record, out: np.ndarray) -> None:
    extended.write_card_facts(rules, record, out)
    _write_basic_default(rules, record, out[_CARD_FACTS_SIZE:])
    of_a_place = rules.SHOWN_DEPTH * card_size(rules) + len(rules.PILE_FACTS) + 1
    rest = out[_CARD_FACTS_SIZE + rules.PLACES * of_a_place + card_size(rules) + 2 * PACK + 2 :]
    for place in range(rules.PLACES):
        rest[place] = record.down[place] / COMPACT_SCALE
    rest[rules.PLACES], rest[rules.PLACES + 1] = record.passes[0] / COMPACT_SCALE, record.resigned[0] / COMPACT_SCALE


@extended_as(_write_extended_default)
def write_default(rules: CompiledRules, given: Record, out: np.ndarray) -> None:
    _write_basic_default(rules, given, out)


@inlined
def write_open(rules: CompiledRules, record: Record, out: np.ndarray) -> None:
    write_default(rules, record, out)
    places = out[len(out) - PACK :]
    for card in range(PACK):
        places[card] = 0
    _write_order(rules, record, places, COMPACT_SCALE)


@extended_as(extended.write_order)
def _write_order(rules: CompiledRules, record: Record, places: np.ndarray, scale: int) -> None:
    for place in range(record.dealt, PACK):
        places[record.deck[place]] = (place - record.dealt + 1) / scale


@extended_as(extended.is_sound)
def is_sound(rules: CompiledRules, compact: np.ndarray) -> bool:
    """Whether the piles hold each table card once, and the stock is of the stated size."""
    under = compact[rules.PLACES :]
    in_stock = bits.members_equal(under, UNSEEN)
    unplaced, stock = (1 << PACK) - 1 ^ in_stock ^ bits.members_equal(under, OUT_OF_PLAY), bits.count(in_stock)
    for pile in range(rules.PLACES):
        card = compact[pile]
        while card != NONE:
            if card > NONE or not unplaced >> card & 1:
                return False
            unplaced, card = unplaced ^ 1 << card, under[card]
    face_up = under[PACK + 1]
    shows = face_up < NONE and under[face_up] == UNSEEN if rules.STOCK_FACE_UP and stock else face_up == NONE
    return unplaced == 0 and stock == under[PACK] and shows


@inlined
def read_compact(rules: CompiledRules, compact: np.ndarray, record: Record) -> None:
    """Set a table to what a player knows. Of its deck, only the face-up card means anything."""
    read_cards(rules, compact, record)
    record.score = rules.count_score(record)


@extended_as(extended.read_cards)
def read_cards(rules: CompiledRules, compact: np.ndarray, record: Record) -> None:
    bits.copy_bytes(compact, 0, record.top, 0, rules.PLACES)
    bits.copy_bytes(compact, rules.PLACES, record.under, 0, PACK)
    record.under[NONE] = NONE
    record.dealt = PACK - compact[rules.PLACES + PACK]
    if record.dealt < PACK:
        record.deck[record.dealt] = compact[rules.PLACES + PACK + 1]


@extended_as(extended.guess_stock)
def guess_stock(rules: CompiledRules, record: Record) -> None:
    """After `read_compact`, put the unseen cards into their places in the order of their codes."""
    shown = face_up_card(rules, record)
    place, unseen = record.dealt + (shown != NONE), bits.members_equal(record.under, UNSEEN) & ~(1 << shown)
    while unseen:
        record.deck[place], place, unseen = bits.lowest(unseen), place + 1, unseen & unseen - 1


def has_unseen(rules: CompiledRules, compact: np.ndarray) -> bool:
    """Whether any of these compact observations has a card in the stock or face down that could be another."""
    return bool((compact[..., rules.PLACES : rules.PLACES + PACK] == UNSEEN).any())
