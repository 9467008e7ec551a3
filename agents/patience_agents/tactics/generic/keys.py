"""Exact keys of positions: equal only if the game's declared symmetries make two positions the same."""

from typing import Any

import numpy as np

from patience_gym.cards import PACK
from patience_gym.engine.canonical import WORDS, write_canonical
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined
from patience_gym.jit.conversions import signed
from patience_gym.rules.chance import STRIDE, scramble
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import MAX_PILES, MAX_PLACES, NONE, Record, extended_as

HEAD_BITS = 16  # a mark that no empty slot has, the score, and the size of the stock
MAX_KEY_WORDS = 10


@inlined
def key_words(rules: CompiledRules) -> int:
    """After the head come each pile's cards and a zero, and then the stock if the rules have reordered it."""
    return WORDS if rules.EXTENDED else (HEAD_BITS + (PACK + rules.PILES) * rules.CLASS_BITS + 63) >> 6


def _write_extended_key(rules: CompiledRules, table: Record, first_deck: np.ndarray, key: np.ndarray) -> np.uint64:
    return write_canonical(rules, table, not (rules.DEALS_IN_ORDER and table.dealt < PACK), key)


@extended_as(_write_extended_key)
def write_key(rules: CompiledRules, table: Record, first_deck: np.ndarray, key: np.ndarray) -> np.uint64:
    """Returns a hash of the key."""
    codes, sizes = bits.scratch(MAX_PLACES, np.int64), bits.scratch(MAX_PLACES, np.int64)
    order = bits.scratch(MAX_PLACES, np.int64)
    places = len(table.top) if len(table.top) > MAX_PILES else rules.PILES  # a constant, where the record tells
    for pile in range(places):
        card, code, size = table.top[pile], 0, rules.CLASS_BITS
        while card != NONE:
            code |= signed(rules.CARD_CLASS[card]) << (size - rules.CLASS_BITS & 63)
            card, size = table.under[card], size + rules.CLASS_BITS
        codes[pile], sizes[pile], order[pile] = code, size, pile
    if not (rules.DEALS_IN_ORDER and table.dealt < PACK):
        _sort_piles(codes, order, rules.ALIKE_PILES, table)

    for word in range(MAX_KEY_WORDS):
        key[word] = 0
    used, last = _append(key, 0, np.uint64(0), 1 | signed(table.score) << 1 | signed(table.dealt) << 9, HEAD_BITS)
    for place in range(places):
        pile = order[place]
        if sizes[pile] < 64:
            used, last = _append(key, used, last, codes[pile], sizes[pile])
        else:
            card = table.top[pile]
            while card != NONE:
                used, last = _append(key, used, last, rules.CARD_CLASS[card], rules.CLASS_BITS)
                card = table.under[card]
            used, last = _append(key, used, last, 0, rules.CLASS_BITS)
    reordered = 0
    for place in range(PACK):
        reordered |= table.deck[place] ^ first_deck[place]
    for place in range(table.dealt if reordered else PACK, PACK):
        used, last = _append(key, used, last, rules.CARD_CLASS[table.deck[place]], rules.CLASS_BITS)
    key[used >> 6] = last

    mixed = np.uint64(0)
    for word in range(key_words(rules)):
        mixed = (mixed ^ mixed >> np.uint64(29)) * STRIDE + key[word]
    return scramble(mixed)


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
