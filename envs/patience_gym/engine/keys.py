"""Telling positions apart: a whole key for searches, and a quick hash of what the player sees.

Two positions of one deal have the same exact key only if the game's claimed symmetries turn one into the other. No
move changes the order of the unseen cards, so a key says only which cards they are. That is why keys of different deals
cannot be compared.

After its header, a key has a byte for each card, which says what the card lies on. Places that are alike have the same
code, so their order leaves no trace. Where the rules cannot tell some cards apart, such as the four sevens, those form
a class, and a key lists the classes in each pile instead. That is much quicker than renaming the cards.

Where a card may have copies, a key lists the faces in each place, and has more words.
"""

import numpy as np

from patience_gym.cards import PACK
from patience_gym.jit import bits
from patience_gym.jit.compiler import compiled, inlined, known_by_type
from patience_gym.jit.conversions import signed
from patience_gym.rules.chance import STRIDE, scramble
from patience_gym.rules.face_down import face_down_slots
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import MAX_PLACES, NONE, UNSEEN, Record, goes_by_face, has_resigned
from patience_gym.rules.stock import passes_over, seen_top

KEY_WORDS = 7
MAX_KEY_WORDS = 18  # for the header, 104 cards and 32 places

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


@known_by_type
def key_words(record: Record) -> int:
    return MAX_KEY_WORDS if goes_by_face(record) else KEY_WORDS


@compiled
def write_key(rules: CompiledRules, record: Record, looseness: int, takes: np.ndarray, key: np.ndarray) -> np.uint64:
    """Write the `key_words` words of a position's key, and return their hash.

    `takes` has, for each card, the set of those that fit on it. It is read only for ANY_PARENT.
    """
    header = _header(record, looseness)
    exchanges = _exchanges_piles(rules, record, looseness)
    if goes_by_face(record):
        return _list_faces(rules, record, exchanges, header, key)
    has_classes = rules.CLASS_BITS < _DISTINCT_BITS and not looseness & KEEP_SUITS
    if not (has_classes and _list_classes(rules, record, exchanges, header | _BY_CLASS, key)):
        key[0] = header
        _write_parents(rules, record, exchanges, looseness & ANY_PARENT != 0, takes, key)
    return hash_words(key, KEY_WORDS)


@inlined
def hash_loose_key(rules: CompiledRules, record: Record, looseness: int, takes: np.ndarray) -> np.uint64:
    """What `write_key` returns, for a search that has no use for the key itself."""
    if goes_by_face(record):
        exchanges = _exchanges_piles(rules, record, looseness)
        return _hash_faces(rules, record, exchanges, _header(record, looseness), bits.scratch(MAX_PLACES, np.uint64))
    return write_key(rules, record, looseness, takes, bits.scratch(KEY_WORDS, np.uint64))


@inlined
def hash_key(rules: CompiledRules, record: Record, looseness: int) -> np.uint64:
    """The same, at any looseness but ANY_PARENT."""
    return hash_loose_key(rules, record, looseness, bits.scratch(1, np.int64))


@inlined
def _header(record: Record, looseness: int) -> int:
    dealt = 0 if looseness & ANY_TURN else signed(record.dealt)
    header = 1 | has_resigned(record) << 1 | looseness << 2 | signed(record.score) << 8
    return header | passes_over(record) << 16 | dealt << 24


@inlined
def _exchanges_piles(rules: CompiledRules, record: Record, looseness: int) -> bool:
    return looseness & ANY_ORDER != 0 or not rules.DEALS_IN_ORDER or record.dealt == len(record.deck)


@inlined
def hash_words(key: np.ndarray, words: int) -> np.uint64:
    """The hash of the first words of an array of uint64."""
    mixed = np.uint64(0)
    for word in range(words):
        mixed = (mixed ^ mixed >> np.uint64(29)) * STRIDE + key[word]
    return scramble(mixed)


@inlined
def quick_hash(rules: CompiledRules, record: Record) -> int:
    """A 32-bit hash, never 0, of the cards that can be seen.

    It is a weighted sum, so that a processor works out many cards at once. Saved states hold these values.
    """
    if goes_by_face(record):
        by_face = _hash_faces(rules, record, False, signed(record.dealt), bits.scratch(MAX_PLACES, np.uint64))
        return max(signed(np.uint32(by_face)), 1)
    mixed = np.uint32(record.dealt)
    for card in range(PACK):
        mixed = np.uint32(mixed + _WEIGHTS[card] * record.under[card])
    for place in range(len(record.top)):
        mixed = np.uint32(mixed + _WEIGHTS[PACK + place] * record.top[place])
    return max(signed(mixed), 1)


@inlined
def _name_of_place(rules: CompiledRules, record: Record, exchanges: bool, place: int) -> int:
    """Places that are alike have one name. A pile's own name stands for its face-down cards."""
    return signed(rules.FIRST_ALIKE[place]) if exchanges and not record.down[place] else place


@inlined
def _hash_faces(rules: CompiledRules, record: Record, exchanges: bool, header: int, hashes: np.ndarray) -> np.uint64:
    """Write a hash of each place. Return their sum, with those of the header and of the seen stock."""
    total = _hash_pile(rules, record, ~header, seen_top(record))
    for place in range(rules.PLACES):
        name = _name_of_place(rules, record, exchanges, place)
        hashes[place] = _hash_pile(rules, record, (name + 1) << 8 | record.down[place], signed(record.top[place]))
        total += hashes[place]
    return total


@inlined
def _hash_pile(rules: CompiledRules, record: Record, start: int, top: int) -> np.uint64:
    faces = rules.FACES
    mixed = np.uint64(start)
    card = np.uint64(top)
    while card != NONE:
        mixed = mixed * STRIDE + np.uint64(faces[card])
        card = np.uint64(record.under[card])
    return scramble(mixed * STRIDE)


@inlined
def _list_faces(rules: CompiledRules, record: Record, exchanges: bool, header: int, key: np.ndarray) -> np.uint64:
    """Write the stock, and then each place's name and cards, with the places in order of their hashes."""
    hashes = bits.scratch(MAX_PLACES, np.uint64)
    hashed = _hash_faces(rules, record, exchanges, header, hashes)
    order = bits.scratch(MAX_PLACES, np.int64)
    for place in range(rules.PLACES):
        earlier = 0
        for other in range(rules.PLACES):
            earlier += (hashes[other] < hashes[place]) | ((hashes[other] == hashes[place]) & (other < place))
        order[earlier] = place

    for word in range(MAX_KEY_WORDS):
        key[word] = 0
    key[0] = header
    listed = bits.as_bytes(key)
    used = _HEADER_BYTES
    for card in record.deck[record.dealt :]:
        listed[used] = rules.FACES[card] | _FACE_DOWN * (record.under[card] == UNSEEN)
        used += 1
    for place in order[: rules.PLACES]:
        listed[used] = _FIRST_PLACE + _name_of_place(rules, record, exchanges, place)
        used += 1
        card = record.top[place]
        for _ in range(record.heights[place]):  # a face-down card is listed as NONE
            listed[used] = rules.FACES[card]
            used += 1
            card = record.under[card]
    listed[used] = _FIRST_PLACE  # This ends the list, since the zeros after it would read as aces of clubs.
    return hashed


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

    slots = face_down_slots(record, 0)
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
    slots = face_down_slots(record, 0)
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
    used, last = _append(key, 8 * _HEADER_BYTES, np.uint64(header), bits.members_equal(record.under, UNSEEN), PACK)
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
