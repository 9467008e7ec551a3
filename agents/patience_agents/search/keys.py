"""Exact keys of positions: equal only if the game's declared symmetries make two positions the same."""

from typing import Any

import numpy as np

from patience_gym.lowlevel import (
    FEW_PLACES,
    HEAD,
    MAX_PLACES,
    NONE,
    PACK,
    STRIDE,
    UNSEEN,
    WORDS,
    CompiledRules,
    Record,
    bits,
    extended_as,
    inlined,
    mix,
    scramble,
    signed,
    write_canonical,
)

HEAD_BITS = 16  # a mark that no empty slot has, the score, and the size of the stock
EXTENDED_BITS = 13  # the passes, whether the player has resigned, and how many cards are unseen
MAX_KEY_WORDS = 12
ANY_PARENT, ANY_TURN, BLIND = 1, 2, 4  # ways in which a key can be loose; to the blind, `deal` tells no piles apart
_FITS, _DISTINCT = 55, 6  # in place of the card that one lies on; and the bits that tell all cards apart


@inlined
def key_words(rules: CompiledRules) -> int:
    """After the head come each pile's cards and a zero, and then the stock if the rules have reordered it."""
    if rules.HIDES_CARDS and rules.CLASS_BITS == _DISTINCT:
        return WORDS
    return (HEAD_BITS + EXTENDED_BITS * rules.HIDES_CARDS + (PACK + rules.PLACES) * rules.CLASS_BITS + 63) >> 6


def _write_extended_key(
    rules: CompiledRules, record: Record, first_deck: np.ndarray, takes: np.ndarray, ways: int, key: np.ndarray
) -> np.uint64:
    if rules.CLASS_BITS < _DISTINCT:
        return write_key(rules, record, first_deck, key, ways & BLIND != 0)
    write_canonical(rules, record, ways & BLIND != 0 or not (rules.DEALS_IN_ORDER and record.dealt < PACK), key)
    out, key[WORDS] = bits.as_bytes(key), 0
    out[0] += ways << 1
    for place in range(rules.PLACES if ways & ANY_PARENT else 0):
        card = record.top[place] if rules.GROUPS[place] == 0 else NONE
        while card != NONE:
            out[HEAD + card] = _FITS if takes[record.under[card]] >> card & 1 else out[HEAD + card]
            card = record.under[card]
    if ways & ANY_TURN:  # as if the waste had been put back
        card, following = record.top[rules.WASTE], record.deck[record.dealt] if record.dealt < PACK else NONE
        while card != NONE:
            out[HEAD + card], following, card = following, card, record.under[card]
    return mix(key)


@extended_as(_write_extended_key, inline=False)
def write_loose_key(
    rules: CompiledRules, record: Record, first_deck: np.ndarray, takes: np.ndarray, ways: int, key: np.ndarray
) -> np.uint64:
    """`write_key`, but loose in these `ways`. The first two need a game that names cards and tells its suits apart."""
    return write_key(rules, record, first_deck, key, ways & BLIND != 0)


@inlined
def write_key(
    rules: CompiledRules, record: Record, first_deck: np.ndarray, key: np.ndarray, blind: bool = False
) -> np.uint64:
    """Returns a hash of the key."""
    codes, sizes = bits.scratch(MAX_PLACES, np.int64), bits.scratch(MAX_PLACES, np.int64)
    order = bits.scratch(MAX_PLACES, np.int64)
    places = len(record.top) if FEW_PLACES < len(record.top) < MAX_PLACES else rules.PLACES  # a constant, if it can be
    for pile in range(places):
        card, code, size = record.top[pile], 0, rules.CLASS_BITS
        while card != NONE:
            code |= signed(rules.CARD_CLASS[card]) << (size - rules.CLASS_BITS & 63)
            card, size = record.under[card], size + rules.CLASS_BITS
        codes[pile], sizes[pile], order[pile] = code, size + 64 * _has_face_down(record, pile), pile
    if blind or not (rules.DEALS_IN_ORDER and record.dealt < PACK):
        _sort_piles(codes, order, rules.ALIKE_PILES, record)

    for word in range(MAX_KEY_WORDS):
        key[word] = 0
    used, last = _append(key, 0, np.uint64(0), 1 | signed(record.score) << 1 | signed(record.dealt) << 9, HEAD_BITS)
    used, last = _append_extension(record, key, used, last)
    for place in range(places):
        pile = order[place]
        if sizes[pile] < 64:
            used, last = _append(key, used, last, codes[pile], sizes[pile])
        else:
            card = record.top[pile]
            while card != NONE:
                used, last = _append(key, used, last, rules.CARD_CLASS[card], rules.CLASS_BITS)
                card = record.under[card]
            used, last = _append_face_down(rules, record, pile, key, used, last)
            used, last = _append(key, used, last, 0, rules.CLASS_BITS)
    reordered = 0
    for place in range(PACK):
        reordered |= record.deck[place] ^ first_deck[place]
    for place in range(record.dealt if reordered else PACK, PACK):
        used, last = _append(key, used, last, rules.CARD_CLASS[record.deck[place]], rules.CLASS_BITS)
    key[used >> 6] = last
    key[key_words(rules)] |= np.uint64(used > 64 * key_words(rules))

    mixed = np.uint64(0)
    for word in range(key_words(rules)):
        mixed = (mixed ^ mixed >> np.uint64(29)) * STRIDE + key[word]
    return scramble(mixed)


def _extended_has_face_down(record: Record, pile: int) -> bool:
    return record.down[pile] != 0


@extended_as(_extended_has_face_down)
def _has_face_down(record: Record, pile: int) -> bool:
    return False


def _append_counts(record: Record, key: np.ndarray, used: int, last: Any) -> tuple[int, Any]:
    counts = (
        signed(record.passes[0]) << 7
        | signed(record.resigned[0]) << 6
        | bits.count(bits.members_equal(record.under, UNSEEN))
    )
    return _append(key, used, last, counts, EXTENDED_BITS)


@extended_as(_append_counts)
def _append_extension(record: Record, key: np.ndarray, used: int, last: Any) -> tuple[int, Any]:
    return used, last


def _append_slots(
    rules: CompiledRules, record: Record, pile: int, key: np.ndarray, used: int, last: Any
) -> tuple[int, Any]:
    """After a mark that is no card's class."""
    slots = bits.members_equal(record.lies_in, pile)
    used, last = _append(key, used, last, (1 << rules.CLASS_BITS) - 1, rules.CLASS_BITS)
    while slots:
        used, last = _append(key, used, last, rules.CARD_CLASS[record.deck[bits.lowest(slots)]], rules.CLASS_BITS)
        slots &= slots - 1
    return used, last


@extended_as(_append_slots)
def _append_face_down(
    rules: CompiledRules, record: Record, pile: int, key: np.ndarray, used: int, last: Any
) -> tuple[int, Any]:
    return used, last


@inlined
def _sort_piles(codes: np.ndarray, order: np.ndarray, piles: int, record: Record) -> None:
    """By counting, which has no branches. Any order gives a true key, so a long pile's code may be cut short."""
    short = bits.scratch(MAX_PLACES, np.int32)
    room = len(record.top) + 7 & -8  # a constant, so that the counting takes a few vector instructions
    for pile in range(room):
        short[pile] = 2**31 - 1
    for pile in range(piles):
        short[pile] = np.int32(codes[pile] * np.int64(STRIDE) >> 32) & -MAX_PLACES | pile
    for pile in range(piles):
        place = np.int32(0)
        for other in range(room):
            place = np.int32(place + (short[other] < short[pile]))
        order[place] = pile


@inlined
def _append(key: np.ndarray, used: int, last: Any, value: int, size: int) -> tuple[int, Any]:
    """`last` is the word that is being filled, which would be slow to read back. Returns it and the bits used."""
    shift = np.uint64(used & 63)
    key[np.uint64(used >> 6)] = last = last | np.uint64(value) << shift
    spilt = np.uint64(value) >> np.uint64(1) >> np.uint64(63) - shift
    return used + size, spilt if (used & 63) + size >= 64 else last
