"""Telling positions apart: a whole key for searches, and a quick hash of what the player sees.

Two positions of one deal have the same exact key only if the game's declared symmetries turn one into the other. No
move changes the order of the unseen cards, so a key says only which cards they are. That is why keys of different deals
cannot be compared.

After its header, a key has a byte for each card, which says what the card lies on. Places that are alike have the same
code, so their order leaves no trace. Where the rules cannot tell some cards apart, such as the four sevens, those form
a class, and a key lists the classes in each pile instead. That is much quicker than renaming the cards.
"""

import numpy as np

from patience_gym.cards import PACK
from patience_gym.jit import bits
from patience_gym.jit.compiler import compiled, inlined
from patience_gym.jit.conversions import signed
from patience_gym.rules.chance import STRIDE, scramble
from patience_gym.rules.face_down import face_down_slots, unseen_cards
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import MAX_PLACES, NONE, UNSEEN, Record, has_resigned
from patience_gym.rules.stock import passes_over, seen_top

KEY_WORDS = 7

# A key's looseness is a set of these flags.
EXACT = 0
ANY_PARENT = 1  # A card that lies on one that it fits might as well lie on any other that it fits.
ANY_TURN = 2  # It does not matter how much of the stock has been dealt to the waste.
ANY_ORDER = 4  # Alike piles can be exchanged even before a deal, as they can by a player who does not know the stock.
KEEP_SUITS = 8  # The cards of a class are told apart after all.

# A card's byte holds the card beneath it, NONE, UNSEEN, OUT_OF_PLAY, or one of these.
_FITTING_CARD = 55
_FIRST_PLACE = 64
_FACE_DOWN = 128  # added to what a face-down card lies on

_HEADER_BYTES = 4
_BY_CLASS = 128  # in the header of a key that lists classes
_PLACE_BITS = 5
_DISTINCT_BITS = 6  # a game's CLASS_BITS if no two cards are in one class
_WEIGHTS = scramble(np.arange(1, PACK + MAX_PLACES + 1, dtype=np.uint64)).astype(np.uint32)


@compiled
def write_key(rules: CompiledRules, record: Record, looseness: int, takes: np.ndarray, key: np.ndarray) -> np.uint64:
    """Write the KEY_WORDS words of a position's key, and return their hash.

    `takes` has, for each card, the set of those that fit on it. It is read only for ANY_PARENT.
    """
    dealt = 0 if looseness & ANY_TURN else signed(record.dealt)
    header = 1 | has_resigned(record) << 1 | looseness << 2 | signed(record.score) << 8
    header |= passes_over(record) << 16 | dealt << 24
    exchanges = looseness & ANY_ORDER != 0 or not rules.DEALS_IN_ORDER or record.dealt == len(record.deck)
    has_classes = rules.CLASS_BITS < _DISTINCT_BITS and not looseness & KEEP_SUITS
    if not (has_classes and _list_classes(rules, record, exchanges, header | _BY_CLASS, key)):
        key[0] = header
        _write_parents(rules, record, exchanges, looseness & ANY_PARENT != 0, takes, key)
    return hash_words(key, KEY_WORDS)


@inlined
def hash_key(rules: CompiledRules, record: Record, looseness: int) -> np.uint64:
    """The hash of a position's key, at any looseness but ANY_PARENT."""
    return write_key(rules, record, looseness, bits.scratch(1, np.int64), bits.scratch(KEY_WORDS, np.uint64))


@inlined
def hash_words(key: np.ndarray, words: int) -> np.uint64:
    """The hash of the first words of an array of uint64."""
    mixed = np.uint64(0)
    for word in range(words):
        mixed = (mixed ^ mixed >> np.uint64(29)) * STRIDE + key[word]
    return scramble(mixed)


@inlined
def quick_hash(record: Record, alike_piles: int) -> int:
    """A 32-bit hash, never 0, of the cards that can be seen. It ignores the order of the first `alike_piles` piles.

    It is a weighted sum, so that a processor works out many cards at once. Saved states hold these values.
    """
    mixed = np.uint32(record.dealt)
    for card in range(PACK):
        mixed = np.uint32(mixed + _WEIGHTS[card] * record.under[card])
    for place in range(len(record.top)):
        top = record.top[place] if place >= alike_piles else np.uint8(0)
        mixed = np.uint32(mixed + _WEIGHTS[PACK + place] * top)
    return max(signed(mixed), 1)


@inlined
def _write_parents(
    rules: CompiledRules, record: Record, exchanges: bool, any_parent: bool, takes: np.ndarray, key: np.ndarray
) -> None:
    """Write a byte for each card."""
    lies_on = bits.scratch(PACK, np.uint8)
    bits.copy_bytes(record.under, 0, lies_on, 0, PACK)
    bases = bits.scratch(MAX_PLACES, np.uint8)  # what the lowest face-up card of each place lies on
    first_alike = rules.FIRST_ALIKE
    for place in range(len(first_alike)):
        bases[place] = _FIRST_PLACE + (first_alike[place] if exchanges else place)

    slots = face_down_slots(record)
    while slots:
        slot = np.uint64(bits.lowest(slots))
        slots &= slots - 1
        card = record.deck[slot]
        lies_on[card] = bases[record.lies_in[slot]] | _FACE_DOWN
        bases[record.lies_in[slot]] = card

    for place in range(rules.PLACES):
        card = record.top[place]
        if card == NONE:
            continue
        is_loose = any_parent and rules.GROUPS[place] == 0
        while record.under[card] != NONE:
            parent = record.under[card]
            if is_loose and takes[parent] >> card & 1:
                lies_on[card] = _FITTING_CARD
            card = parent
        lies_on[card] = bases[place]

    # The stock's seen cards are written as if they had been dealt to the waste. The header says how many were not.
    previous = np.uint8(NONE)
    if rules.WASTE >= 0:
        previous = bases[rules.WASTE] if record.top[rules.WASTE] == NONE else record.top[rules.WASTE]
    for card in record.deck[record.dealt :]:
        if record.under[card] == UNSEEN:
            break
        lies_on[card] = previous
        previous = card
    bits.copy_bytes(lies_on, 0, bits.as_bytes(key), _HEADER_BYTES, PACK)


@inlined
def _list_classes(rules: CompiledRules, record: Record, exchanges: bool, header: int, key: np.ndarray) -> bool:
    """Write the unseen cards, each place's classes and a zero, and the piles of the face-down cards.

    Returns False if the position does not suit this form: it has a very tall pile, or seen cards in the stock.
    """
    slots = face_down_slots(record)
    classes = rules.CARD_CLASS
    codes = bits.scratch(MAX_PLACES, np.int64)
    sizes = bits.scratch(MAX_PLACES, np.int64)  # of the codes, in bits
    order = bits.scratch(MAX_PLACES, np.int64)
    total = 8 * _HEADER_BYTES + PACK + _PLACE_BITS * bits.count(slots)
    fits = seen_top(record) == NONE
    for place in range(rules.PLACES):
        code = size = 0
        card = record.top[place]
        while card != NONE:
            code |= signed(classes[card]) << (size & 63)
            size += rules.CLASS_BITS
            card = record.under[card]
        size += rules.CLASS_BITS
        codes[place] = code
        sizes[place] = size
        order[place] = place
        total += size
        fits &= size <= 64
    if not fits or total >= 64 * KEY_WORDS:
        return False
    if exchanges and not slots:
        _sort_piles(record, rules.ALIKE_PILES, codes, order)

    for word in range(KEY_WORDS):
        key[word] = 0
    used, last = _append(key, 8 * _HEADER_BYTES, np.uint64(header), unseen_cards(record), PACK)
    for place in order[: rules.PLACES]:
        used, last = _append(key, used, last, codes[place], sizes[place])
    while slots:
        used, last = _append(key, used, last, signed(record.lies_in[bits.lowest(slots)]), _PLACE_BITS)
        slots &= slots - 1
    key[used >> 6] = last
    return True


@inlined
def _append(key: np.ndarray, used: int, last: np.uint64, value: int, size: int) -> tuple[int, np.uint64]:
    """Add `size` bits after those that are `used`. Return how many are used then, and the word that is being filled.

    That word is passed in as `last`, since it would be slow to read back.
    """
    shift = np.uint64(used & 63)
    last |= np.uint64(value) << shift
    key[np.uint64(used >> 6)] = last
    spilt = np.uint64(value) >> np.uint64(1) >> np.uint64(63) - shift
    return used + size, spilt if (used & 63) + size >= 64 else last


@inlined
def _sort_piles(record: Record, piles: int, codes: np.ndarray, order: np.ndarray) -> None:
    """Order the first piles by a hash of their codes. Any order gives a true key, so a collision does no harm."""
    hashes = bits.scratch(MAX_PLACES, np.int32)
    room = len(record.top) + 7 & -8  # a constant, so that the counting below takes a few vector instructions
    for pile in range(room):
        hashes[pile] = 2**31 - 1
    for pile in range(piles):
        hashes[pile] = np.int32(codes[pile] * np.int64(STRIDE) >> 32) & -MAX_PLACES | pile
    for pile in range(piles):
        earlier = np.int32(0)
        for other in range(room):
            earlier = np.int32(earlier + (hashes[other] < hashes[pile]))
        order[earlier] = pile
