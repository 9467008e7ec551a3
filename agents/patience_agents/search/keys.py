"""Exact keys of positions: equal only if the game's declared symmetries make two positions the same."""

from typing import Any

import numpy as np

from patience_gym.cards import PACK
from patience_gym.engine.canonical import HEAD, WORDS, mix, write_canonical
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined
from patience_gym.jit.conversions import signed
from patience_gym.rules.chance import STRIDE, scramble
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import MAX_PILES, MAX_PLACES, NONE, UNSEEN, Record, extended_as

HEAD_BITS = 16  # a mark that no empty slot has, the score, and the size of the stock
EXTENDED_BITS = 13  # the passes, whether the player has resigned, and how many cards are unseen
MAX_KEY_WORDS = 12
ANY_PARENT, ANY_TURN, BLIND = 1, 2, 4  # ways in which a key can be loose; to the blind, `deal` tells no piles apart
_FITS, _DISTINCT = 55, 6  # in place of the card that one lies on; and the bits that tell all cards apart


@inlined
def key_words(rules: CompiledRules) -> int:
    """After the head come each pile's cards and a zero, and then the stock if the rules have reordered it."""
    if rules.EXTENDED and rules.CLASS_BITS == _DISTINCT:
        return WORDS
    return (HEAD_BITS + EXTENDED_BITS * rules.EXTENDED + (PACK + rules.PILES) * rules.CLASS_BITS + 63) >> 6


def _write_extended_key(
    rules: CompiledRules, table: Record, first_deck: np.ndarray, takes: np.ndarray, ways: int, key: np.ndarray
) -> np.uint64:
    if rules.CLASS_BITS < _DISTINCT:
        return write_key(rules, table, first_deck, key, ways & BLIND != 0)
    write_canonical(rules, table, ways & BLIND != 0 or not (rules.DEALS_IN_ORDER and table.dealt < PACK), key)
    out, key[WORDS] = bits.as_bytes(key), 0
    out[0] += ways << 1
    for place in range(rules.PILES if ways & ANY_PARENT else 0):
        card = table.top[place] if rules.GROUPS[place] == 0 else NONE
        while card != NONE:
            out[HEAD + card] = _FITS if takes[table.under[card]] >> card & 1 else out[HEAD + card]
            card = table.under[card]
    if ways & ANY_TURN:  # as if the waste had been put back
        card, following = table.top[rules.WASTE], table.deck[table.dealt] if table.dealt < PACK else NONE
        while card != NONE:
            out[HEAD + card], following, card = following, card, table.under[card]
    return mix(key)


@extended_as(_write_extended_key, inline=False)
def write_loose_key(
    rules: CompiledRules, table: Record, first_deck: np.ndarray, takes: np.ndarray, ways: int, key: np.ndarray
) -> np.uint64:
    """`write_key`, but loose in these `ways`. The first two need a game that names cards and tells its suits apart."""
    return write_key(rules, table, first_deck, key, ways & BLIND != 0)


@inlined
def write_key(
    rules: CompiledRules, table: Record, first_deck: np.ndarray, key: np.ndarray, blind: bool = False
) -> np.uint64:
    """Returns a hash of the key."""
    codes, sizes = bits.scratch(MAX_PLACES, np.int64), bits.scratch(MAX_PLACES, np.int64)
    order = bits.scratch(MAX_PLACES, np.int64)
    places = len(table.top) if MAX_PILES < len(table.top) < MAX_PLACES else rules.PILES  # a constant, if it can be
    for pile in range(places):
        card, code, size = table.top[pile], 0, rules.CLASS_BITS
        while card != NONE:
            code |= signed(rules.CARD_CLASS[card]) << (size - rules.CLASS_BITS & 63)
            card, size = table.under[card], size + rules.CLASS_BITS
        codes[pile], sizes[pile], order[pile] = code, size + 64 * _has_face_down(table, pile), pile
    if blind or not (rules.DEALS_IN_ORDER and table.dealt < PACK):
        _sort_piles(codes, order, rules.ALIKE_PILES, table)

    for word in range(MAX_KEY_WORDS):
        key[word] = 0
    used, last = _append(key, 0, np.uint64(0), 1 | signed(table.score) << 1 | signed(table.dealt) << 9, HEAD_BITS)
    used, last = _append_extension(table, key, used, last)
    for place in range(places):
        pile = order[place]
        if sizes[pile] < 64:
            used, last = _append(key, used, last, codes[pile], sizes[pile])
        else:
            card = table.top[pile]
            while card != NONE:
                used, last = _append(key, used, last, rules.CARD_CLASS[card], rules.CLASS_BITS)
                card = table.under[card]
            used, last = _append_face_down(rules, table, pile, key, used, last)
            used, last = _append(key, used, last, 0, rules.CLASS_BITS)
    reordered = 0
    for place in range(PACK):
        reordered |= table.deck[place] ^ first_deck[place]
    for place in range(table.dealt if reordered else PACK, PACK):
        used, last = _append(key, used, last, rules.CARD_CLASS[table.deck[place]], rules.CLASS_BITS)
    key[used >> 6] = last
    key[key_words(rules)] |= np.uint64(used > 64 * key_words(rules))

    mixed = np.uint64(0)
    for word in range(key_words(rules)):
        mixed = (mixed ^ mixed >> np.uint64(29)) * STRIDE + key[word]
    return scramble(mixed)


def _extended_has_face_down(table: Record, pile: int) -> bool:
    return table.down[pile] != 0


@extended_as(_extended_has_face_down)
def _has_face_down(table: Record, pile: int) -> bool:
    return False


def _append_counts(table: Record, key: np.ndarray, used: int, last: Any) -> tuple[int, Any]:
    counts = (
        signed(table.passes) << 7 | signed(table.resigned) << 6 | bits.count(bits.members_equal(table.under, UNSEEN))
    )
    return _append(key, used, last, counts, EXTENDED_BITS)


@extended_as(_append_counts)
def _append_extension(table: Record, key: np.ndarray, used: int, last: Any) -> tuple[int, Any]:
    return used, last


def _append_slots(
    rules: CompiledRules, table: Record, pile: int, key: np.ndarray, used: int, last: Any
) -> tuple[int, Any]:
    """After a mark that is no card's class."""
    slots = bits.members_equal(table.lies_in, pile)
    used, last = _append(key, used, last, (1 << rules.CLASS_BITS) - 1, rules.CLASS_BITS)
    while slots:
        used, last = _append(key, used, last, rules.CARD_CLASS[table.deck[bits.lowest(slots)]], rules.CLASS_BITS)
        slots &= slots - 1
    return used, last


@extended_as(_append_slots)
def _append_face_down(
    rules: CompiledRules, table: Record, pile: int, key: np.ndarray, used: int, last: Any
) -> tuple[int, Any]:
    return used, last


@inlined
def _sort_piles(codes: np.ndarray, order: np.ndarray, piles: int, table: Record) -> None:
    """By counting, which has no branches. Any order gives a true key, so a long pile's code may be cut short."""
    short = bits.scratch(MAX_PLACES, np.int32)
    room = len(table.top) + 7 & -8  # a constant, so that the counting takes a few vector instructions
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
