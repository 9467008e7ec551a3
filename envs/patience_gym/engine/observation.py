"""What a player sees. Only the open observation reads the order of the unseen cards.

The compact observation is the visible part of a record, byte for byte:

    top cards | what each card lies on | stock size | stock's face-up card | face-down counts | passes | resigned

The last three parts are empty in a game that hides no cards. The default observation has features for a network, and
ends with the compact one, so the two hold the same knowledge.

Where a card may have copies, they are first numbered afresh in a way that depends only on what can be seen.
"""

from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple, cast

import numpy as np
from gymnasium import spaces

from patience_gym.cards import PACK
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined, kernel_of
from patience_gym.jit.conversions import signed
from patience_gym.jit.fingerprint import fingerprint
from patience_gym.rules.face_down import face_down, face_down_slot, is_covered
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import (
    MAX_CODES,
    MAX_PLACES,
    NONE,
    OUT_OF_PLAY,
    SECOND_PACK,
    UNSEEN,
    Record,
    goes_by_face,
    hides_cards,
)
from patience_gym.rules.stock import next_in_stock, seen_top, stock_size

MAX_COMPACT_SIZE = 2 * MAX_PLACES + MAX_CODES + 4
_LINKS = MAX_CODES + MAX_PLACES + 1

CARD_FACTS = (
    "face up in a pile",
    "in a cell or the reserve",
    "in the waste",
    "on a foundation",
    "seen in the stock",
    "out of play",
    "a free top card",
    "the cards on top of it / 32",
    "the face-down cards under it / 32",
)
_FACTS_PER_CARD = len(CARD_FACTS)
_IN_STOCK, _OUT, _FREE, _DEPTH, _DOWN = range(4, _FACTS_PER_CARD)
_FACT_OF_GROUP = np.array([0, 1, 1, 2, 3])  # for a pile, the reserve, a cell, the waste and a foundation

# Each card has a row of 32 values, which starts with its rank and suit as one-hots. The row of NONE is all zeros.
_ONE_HOTS = np.zeros((PACK + 1, 32), np.float32)
_ONE_HOTS[:PACK, :13] = np.eye(13).repeat(4, axis=0)
_ONE_HOTS[:PACK, 13:17] = np.tile(np.eye(4), (13, 1))

# A batch of observations outgrows the cache, so each write prefetches the memory that lies this many values ahead.
_AHEAD = 2560

_LAYOUT_MEMBERS = (
    "RECORD",
    "PLACES",
    "FACES",
    "FIRST_COPY",
    "NEXT_COPY",
    "CODE_COUNT",
    "COMPACT_SCALE",
    "GROUPS",
    "COVERS",
    "HAS_COVERS",
    "HIDES_CARDS",
    "STOCK_FACE_UP",
    "SUITS_MATTER",
    "SHOWN_DEPTH",
    "PILE_FACTS",
    "write_pile_facts",
)
_layouts: dict[str, CompiledRules] = {}


class Part(NamedTuple):
    """Some consecutive values of an observation, and what the game's page says of it."""

    size: int
    meaning: str


def parts(rules: CompiledRules, kind: str) -> list[Part]:
    """List the parts of a "compact", "default" or "open" observation, in order."""
    if kind == "compact":
        listed = [
            Part(rules.PLACES, f"each place's top card, or {NONE} if it shows none"),
            Part(
                rules.CODE_COUNT,
                f"for each card, the card that it lies on; {NONE} if it lies on no card that has been seen, "
                f"{UNSEEN} if it is face down or has yet to be turned from the stock, {OUT_OF_PLAY} out of play",
            ),
            Part(1, "cards in the stock"),
            Part(1, f"the stock's top card, or {NONE} if none shows"),
            Part(rules.PLACES, "each place's face-down cards"),
            Part(1, "passes that are over, if they are limited"),
            Part(1, "1 if the player has resigned"),
        ]
        return listed if rules.HIDES_CARDS else listed[:4]

    one_hot = "one-hot rank (13) and suit (4)" if rules.SUITS_MATTER else "one-hot rank (13)"
    top_cards = f"top {rules.SHOWN_DEPTH} cards from the top down" if rules.SHOWN_DEPTH > 1 else "top card"
    listed = [
        Part(rules.PLACES * rules.SHOWN_DEPTH * _one_hot_size(rules), f"for each place, its {top_cards}: {one_hot}"),
        Part(_one_hot_size(rules), f"the stock's face-up card, if one shows: {one_hot}"),
        Part(
            rules.PLACES * len(rules.PILE_FACTS),
            f"for each place, going by its face-up cards: {'; '.join(rules.PILE_FACTS)}",
        ),
        Part(rules.CODE_COUNT, "for each card, 1 if it is face down or has yet to be turned from the stock"),
        Part(compact_size(rules), f"the compact observation divided by {rules.COMPACT_SCALE}"),
    ]
    if rules.HIDES_CARDS:
        listed.insert(0, Part(rules.CODE_COUNT * _FACTS_PER_CARD, f"for each card: {'; '.join(CARD_FACTS)}"))
    if kind == "open":
        order = "from 1, counting on through any face-down cards, pile by pile and from the bottom; or else 0"
        listed.append(
            Part(rules.CODE_COUNT, f"for each card, its number in the stock ({order}) / {rules.COMPACT_SCALE}")
        )
    return listed


@cache
def width_and_type(rules: CompiledRules, kind: str) -> tuple[int, Any]:
    """Return the number of values in an observation of this kind, and their dtype."""
    width = sum(part.size for part in parts(rules, kind))
    return width, np.dtype(np.uint8 if kind == "compact" else np.float32)


def space(rules: CompiledRules, kind: str) -> spaces.Box:
    """Return the Gymnasium space of one observation of this kind."""
    width, dtype = width_and_type(rules, kind)
    return spaces.Box(0, max(rules.CODE_COUNT - 1, OUT_OF_PLAY) if kind == "compact" else 1, (width,), dtype)


def empty_observations(rules: CompiledRules, kind: str, rows: int) -> np.ndarray:
    """Return an unfilled array for so many observations."""
    width, dtype = width_and_type(rules, kind)
    return np.empty((rows, width), dtype)


def observe(rules: CompiledRules, kind: str, records: np.ndarray) -> np.ndarray:
    """Return a new array with an observation of each record."""
    observations = empty_observations(rules, kind, len(records))
    observing_kernels(layout_of(rules))[kind](records, observations)
    return observations


def has_unseen(rules: CompiledRules, compact: np.ndarray) -> bool:
    """Whether any of these compact observations has a card whose place the player does not know."""
    under = compact[..., rules.PLACES : rules.PLACES + rules.CODE_COUNT]
    face_up = compact[..., rules.PLACES + rules.CODE_COUNT + 1, None]
    return bool(np.any((under == UNSEEN) & (face_up != np.arange(rules.CODE_COUNT))))


@cache
def layout_of(rules: CompiledRules) -> CompiledRules:
    """The part of the rules that observing needs. An edit to a game seldom changes it, so its kernels stay compiled."""
    members = [(name, getattr(rules, name)) for name in _LAYOUT_MEMBERS]
    layout = ModuleType(f"layout_{fingerprint(*members)}")
    vars(layout).update(members)
    return _layouts.setdefault(layout.__name__, cast(CompiledRules, layout))


@cache
def observing_kernels(layout: CompiledRules) -> dict[str, Callable[[np.ndarray, np.ndarray], None]]:
    """A kernel for each kind of observation. Each is compiled when it is first called."""

    @kernel_of("observations")
    def observe_compact(records: np.ndarray, out: np.ndarray) -> None:
        for slot in range(len(records)):
            write_compact(layout, records[slot], out[slot])

    @kernel_of("observations")
    def observe_default(records: np.ndarray, out: np.ndarray) -> None:
        for slot in range(len(records)):
            write_default(layout, records[slot], out[slot])

    @kernel_of("observations")
    def observe_open(records: np.ndarray, out: np.ndarray) -> None:
        for slot in range(len(records)):
            write_default(layout, records[slot], out[slot])
            _write_order(layout, records[slot], out[slot, -layout.CODE_COUNT :])

    return {"compact": observe_compact, "default": observe_default, "open": observe_open}


@inlined
def compact_size(rules: CompiledRules) -> int:
    size = rules.PLACES + rules.CODE_COUNT + 2
    return size + rules.PLACES + 2 if rules.HIDES_CARDS else size


@inlined
def face_up_card(rules: CompiledRules, record: Record) -> int:
    """The stock's top card if it shows, or else NONE.

    A game that hides no cards does not mark that card as seen: it keeps the code UNSEEN until it is dealt.
    """
    if hides_cards(record):
        return seen_top(record)
    return next_in_stock(record) if rules.STOCK_FACE_UP else NONE


@inlined
def write_compact(rules: CompiledRules, record: Record, out: np.ndarray) -> None:
    """Write a record's compact observation at the start of `out`."""
    if goes_by_face(record):
        counts = out[rules.PLACES + rules.CODE_COUNT :]
        _write_counts(rules, record, counts, 1)
        counts[1] = _number_copies(rules, record, out, out[rules.PLACES :])
    else:
        write_as_numbered(rules, record, out)


@inlined
def write_as_numbered(rules: CompiledRules, record: Record, out: np.ndarray) -> None:
    """As `write_compact`, with the record's own codes. It follows no link, so it is safe on a damaged record."""
    codes = MAX_CODES if len(record.under) == MAX_CODES else PACK
    bits.copy_bytes(record.top, 0, out, 0, rules.PLACES)
    bits.copy_bytes(record.under, 0, out, rules.PLACES, codes)
    _write_counts(rules, record, out[rules.PLACES + codes :], 1)


@inlined
def _number_copies(rules: CompiledRules, record: Record, top: np.ndarray, under: np.ndarray) -> int:
    """Write `top` and `under`, with the copies of each card numbered in the order in which they are met.

    That is place by place from the top down, then the seen stock, then the cards that are out of play, and last the
    unseen ones. Returns the code that the stock's face-up card gets, or NONE.
    """
    faces = rules.FACES
    next_copy = rules.NEXT_COPY
    free = bits.scratch(PACK, np.uint8)  # the next code for each face
    bits.copy_bytes(rules.FIRST_COPY, 0, free, 0, PACK)
    # Each card is linked from the one above it. A place's first link is written after the cards' own.
    links = bits.scratch(_LINKS, np.uint8)
    for code in range(MAX_CODES):
        links[code] = NONE if NONE <= code < SECOND_PACK else UNSEEN

    for place in range(rules.PLACES + 1):
        card = np.uint64(seen_top(record) if place == rules.PLACES else signed(record.top[place]))
        above = np.uint64(MAX_CODES + place)
        while card != NONE:
            code = free[faces[card]]
            free[faces[card]] = next_copy[code]
            links[above] = code
            above = np.uint64(code)
            card = np.uint64(record.under[card])
        links[above] = NONE

    for first in range(0, len(record.under), SECOND_PACK):
        removed = bits.members_equal(record.under[first:], OUT_OF_PLAY)
        while removed:
            face = faces[np.uint64(first + bits.lowest(removed))]
            removed &= removed - 1
            links[free[face]] = OUT_OF_PLAY
            free[face] = next_copy[free[face]]
    bits.copy_bytes(links, MAX_CODES, top, 0, rules.PLACES)
    bits.copy_bytes(links, 0, under, 0, rules.CODE_COUNT)
    return signed(links[MAX_CODES + rules.PLACES])


@inlined
def _write_counts(rules: CompiledRules, record: Record, out: np.ndarray, scale: Any) -> None:
    """Write the part of the compact observation that follows the cards."""
    out[0] = scale * stock_size(record)
    out[1] = scale * face_up_card(rules, record)
    if hides_cards(record):
        for place in range(rules.PLACES):
            out[2 + place] = scale * record.down[place]
        out[2 + rules.PLACES] = scale * record.passes[0]
        out[3 + rules.PLACES] = scale * record.resigned[0]


@inlined
def write_default(rules: CompiledRules, given: Record, out: np.ndarray) -> None:
    """Write a record's default observation at the start of `out`."""
    # No write to `out` can change a copy on the stack, so the compiler reads each of its fields only once.
    copy = bits.scratch(1, rules.RECORD)
    copy[0] = given
    record = copy[0]
    codes = rules.CODE_COUNT
    if goes_by_face(given):
        shown = _number_copies(rules, given, record.top, record.under)
        if stock_size(given):
            record.deck[record.dealt] = shown

    start = 0
    if hides_cards(given):
        _write_card_facts(rules, record, out)
        start = codes * _FACTS_PER_CARD

    for place in range(rules.PLACES):
        card = record.top[place]
        for _ in range(rules.SHOWN_DEPTH):
            start = _write_one_hot(rules, given, card, out, start)
            card = record.under[card]
    start = _write_one_hot(rules, given, face_up_card(rules, record), out, start)

    for place in range(rules.PLACES):
        bits.prefetch(out, start + _AHEAD)
        rules.write_pile_facts(record, place, out[start:])
        start += len(rules.PILE_FACTS)

    # These write 16 values at a time. What spills past the top cards is overwritten by the next part.
    for block in range(0, codes, 16):
        card = min(block, codes - 16)
        bits.prefetch(out, start + card + _AHEAD)
        bits.flag_bytes(record.under, card, out, start + card, UNSEEN)
    start += codes
    for place in range(0, rules.PLACES, 16):
        bits.widen_bytes(record.top, place, out, start + place, 1 / rules.COMPACT_SCALE)
    start += rules.PLACES
    for block in range(0, codes, 16):
        card = min(block, codes - 16)
        bits.prefetch(out, start + card + _AHEAD)
        bits.widen_bytes(record.under, card, out, start + card, 1 / rules.COMPACT_SCALE)
    _write_counts(rules, record, out[start + codes :], 1 / rules.COMPACT_SCALE)


@inlined
def _one_hot_size(rules: CompiledRules) -> int:
    return 17 if rules.SUITS_MATTER else 13


@inlined
def _write_one_hot(rules: CompiledRules, record: Record, card: int, out: np.ndarray, start: int) -> int:
    """Return where the next part starts. Three values spill into it, since whole vectors are quickest to store."""
    bits.prefetch(out, start + _AHEAD)
    face = rules.FACES[card] if goes_by_face(record) else card
    bits.copy_bytes(_ONE_HOTS[face], 0, out, start, _one_hot_size(rules) + 3)
    return start + _one_hot_size(rules)


@inlined
def _write_card_facts(rules: CompiledRules, record: Record, out: np.ndarray) -> None:
    for index in range(0, rules.CODE_COUNT * _FACTS_PER_CARD, 16):
        bits.prefetch(out, index + _AHEAD)
    for index in range(rules.CODE_COUNT * _FACTS_PER_CARD):
        out[index] = 0
    for card in range(rules.CODE_COUNT):
        out[card * _FACTS_PER_CARD + _OUT] = record.under[card] == OUT_OF_PLAY
    for place in range(rules.PLACES + 1):
        is_stock = place == rules.PLACES  # whose seen cards are linked like a pile
        card = seen_top(record) if is_stock else signed(record.top[place])
        depth = 0
        while card != NONE:
            facts = out[card * _FACTS_PER_CARD :]
            if is_stock:
                facts[_IN_STOCK] = 1
            else:
                facts[_FACT_OF_GROUP[rules.GROUPS[place]]] = 1
                facts[_FREE] = depth == 0 and not is_covered(record, place)
                facts[_DOWN] = min(record.down[place] / 32, 1)
            facts[_DEPTH] = min(depth / 32, 1)
            card = signed(record.under[card])
            depth += 1


@inlined
def _write_order(rules: CompiledRules, record: Record, order: np.ndarray) -> None:
    """Number the stock's cards from 1, and then the face-down ones, pile by pile and from the bottom."""
    slots = bits.scratch(MAX_CODES, np.int64)
    count = 0
    for slot in range(record.dealt, len(record.deck)):
        slots[count] = slot
        count += 1
    for pile in range(rules.PLACES):
        for depth in range(face_down(record, pile) - 1, -1, -1):
            slots[count] = face_down_slot(record, pile, depth)
            count += 1

    order[:] = 0
    if goes_by_face(record):
        under = bits.scratch(MAX_CODES, np.uint8)
        seen = _number_copies(rules, record, bits.scratch(MAX_PLACES, np.uint8), under)
    for number in range(count):
        card = signed(record.deck[slots[number]])
        if goes_by_face(record):  # The unseen copies of a card are numbered in this same order.
            if seen != NONE:
                card = seen
                seen = signed(under[seen])
            else:
                card = signed(rules.FIRST_COPY[rules.FACES[card]])
                while under[card] != UNSEEN or order[card]:
                    card = signed(rules.NEXT_COPY[card])
        order[card] = (number + 1) / rules.COMPACT_SCALE
