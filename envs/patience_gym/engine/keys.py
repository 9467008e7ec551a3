"""Telling positions apart: a whole key for searches, and a quick hash of what the player sees.

A key has a header, and then a byte for each card that says what the card lies on: another card, or a place. Two
positions of one deal have the same exact key only if the game's declared symmetries turn one into the other.

- Places that are alike have the same code, so their order leaves no trace.
- Cards that the rules cannot tell apart form a class, such as the four sevens where suits are ignored. The seen cards
  of a class are renamed in the order in which they are met, so their suits leave no trace.
- No move changes the order of the unseen cards in the stock, so the key says only which cards they are. That is why
  keys of different deals cannot be compared.
"""

import numpy as np

from patience_gym.cards import PACK
from patience_gym.jit import bits
from patience_gym.jit.compiler import compiled, inlined
from patience_gym.jit.conversions import signed
from patience_gym.rules.chance import STRIDE, scramble
from patience_gym.rules.face_down import face_down_slots, unseen_cards
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import MAX_PLACES, NONE, OUT_OF_PLAY, UNSEEN, Record, has_resigned
from patience_gym.rules.stock import passes_over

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

# For each card, the set of those in its class. The first row is for a game that ignores suits, and the second for one
# that goes by colour. Such games have 4 and 5 CLASS_BITS.
_CLASSMATES = np.tile([[0b1111] * 4, [0b1001, 0b0110, 0b0110, 0b1001]], 13) << np.arange(PACK) // 4 * 4
_DISTINCT_BITS = 6
_WEIGHTS = scramble(np.arange(1, PACK + MAX_PLACES + 1, dtype=np.uint64)).astype(np.uint32)


@compiled
def write_key(rules: CompiledRules, record: Record, looseness: int, takes: np.ndarray, key: np.ndarray) -> np.uint64:
    """Write the KEY_WORDS words of a position's key, and return their hash.

    `takes` has, for each card, the set of those that fit on it. It is read only for ANY_PARENT.
    """
    header = bits.as_bytes(key)
    header[0] = 1 | has_resigned(record) << 1 | looseness << 2
    header[1] = record.score
    header[2] = passes_over(record)
    header[3] = 0 if looseness & ANY_TURN else record.dealt
    lies_on = bits.scratch(PACK, np.uint8)
    for card in range(PACK):
        lies_on[card] = UNSEEN if record.under[card] == UNSEEN else OUT_OF_PLAY

    exchanges = looseness & ANY_ORDER != 0 or not rules.DEALS_IN_ORDER or record.dealt == len(record.deck)
    renames = rules.CLASS_BITS < _DISTINCT_BITS and not looseness & KEEP_SUITS
    bases = bits.scratch(MAX_PLACES, np.uint8)  # what the lowest face-up card of each place lies on
    order = bits.scratch(MAX_PLACES, np.uint8)
    first_alike = rules.FIRST_ALIKE
    for place in range(len(first_alike)):
        order[place] = place
        bases[place] = _FIRST_PLACE + (first_alike[place] if exchanges else place)
    if exchanges and renames:
        _sort_piles(rules, record, order)

    slots = face_down_slots(record)
    while slots:
        slot = np.uint64(bits.lowest(slots))
        slots &= slots - 1
        place = record.lies_in[slot]
        card = record.deck[slot]
        lies_on[card] = bases[place] | _FACE_DOWN
        bases[place] = card

    free_names = ~unseen_cards(record)
    classmates = _CLASSMATES[rules.CLASS_BITS & 1]
    waste = rules.WASTE
    top_of_waste = np.uint8(NONE)
    for index in range(rules.PLACES):
        place = order[index]
        card = record.top[place]
        if card == NONE:
            continue
        any_parent = looseness & ANY_PARENT != 0 and rules.GROUPS[place] == 0
        name, free_names = _take_name(renames, free_names, classmates, card)
        if place == waste:
            top_of_waste = name
        parent = record.under[card]
        while parent != NONE:
            parent_name, free_names = _take_name(renames, free_names, classmates, parent)
            lies_on[name] = _FITTING_CARD if any_parent and takes[parent] >> card & 1 else parent_name
            card = parent
            name = parent_name
            parent = record.under[card]
        lies_on[name] = bases[place]

    # The stock's seen cards are written as if they had been dealt to the waste. The header says how many were not.
    previous = top_of_waste if top_of_waste != NONE or waste < 0 else bases[waste]
    for card in record.deck[record.dealt :]:
        if record.under[card] == UNSEEN:
            break
        name, free_names = _take_name(renames, free_names, classmates, card)
        lies_on[name] = previous
        previous = name
    bits.copy_bytes(lies_on, 0, header, 4, PACK)
    return hash_words(key, KEY_WORDS)


@inlined
def _take_name(renames: bool, free_names: int, classmates: np.ndarray, card: np.uint8) -> tuple[np.uint8, int]:
    """The first free name of a card's class, and the names that are left."""
    if not renames:
        return card, free_names
    choices = free_names & classmates[card]
    return np.uint8(bits.lowest(choices)), free_names ^ (choices & -choices)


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
def _sort_piles(rules: CompiledRules, record: Record, order: np.ndarray) -> None:
    """Order the alike piles by a hash of their classes. Any order gives a true key, so a collision does no harm."""
    codes = bits.scratch(MAX_PLACES, np.int32)
    classes = rules.CARD_CLASS
    piles = rules.ALIKE_PILES
    room = len(record.top) + 7 & -8  # a constant, so that the counting below takes a few vector instructions
    for pile in range(room):
        codes[pile] = 2**31 - 1
    for pile in range(piles):
        code = 0
        card = record.top[pile]
        while card != NONE:
            code = code * 33 + classes[card]
            card = record.under[card]
        codes[pile] = code * MAX_PLACES + pile
    for pile in range(piles):
        earlier = np.int32(0)
        for other in range(room):
            earlier = np.int32(earlier + (codes[other] < codes[pile]))
        order[earlier] = pile
