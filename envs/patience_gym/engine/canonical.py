"""An extended record as bytes that are equal only for the same cards, up to the places that are claimed alike."""

import numpy as np

from patience_gym.cards import PACK
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined
from patience_gym.jit.conversions import signed
from patience_gym.rules.chance import STRIDE, scramble
from patience_gym.rules.face_down import face_down_slots
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import MAX_PLACES, NONE, UNSEEN, Record

WORDS = 7
HEAD, _PLACE, _HIDDEN = 4, 64, 128


@inlined
def write_canonical(rules: CompiledRules, record: Record, exchanges: bool, words: np.ndarray) -> None:
    """Each card has what it lies on: a card, seen or not, or a place."""
    out, below = bits.as_bytes(words), bits.scratch(MAX_PLACES, np.uint8)
    out[0], out[1], out[2], out[3] = 1, record.score, record.passes[0], record.resigned[0]
    bits.copy_bytes(record.under, 0, out, HEAD, PACK)
    for place in range(rules.PLACES):
        below[place] = _PLACE + (rules.FIRST_ALIKE[place] if exchanges else place)
    slots = face_down_slots(record)
    while slots:
        slot, slots = bits.lowest(slots), slots & slots - 1
        out[HEAD + record.deck[slot]], below[record.lies_in[slot]] = (
            _HIDDEN + below[record.lies_in[slot]],
            record.deck[slot],
        )
    for place in range(rules.PLACES):
        card = record.top[place]
        if card != NONE:
            while record.under[card] != NONE:
                card = record.under[card]
            out[HEAD + card] = below[place]
    following = NONE
    for slot in range(PACK - 1, record.dealt - 1, -1):
        card = signed(record.deck[slot])
        out[HEAD + card], following = following + _HIDDEN * (record.under[card] == UNSEEN), card


@inlined
def mix(words: np.ndarray) -> np.uint64:
    mixed = np.uint64(0)
    for word in range(WORDS):
        mixed = (mixed ^ mixed >> np.uint64(29)) * STRIDE + words[word]
    return scramble(mixed)


@inlined
def hash_cards(rules: CompiledRules, record: Record) -> np.uint64:
    words = bits.scratch(WORDS, np.uint64)
    write_canonical(rules, record, True, words)
    return mix(words)
