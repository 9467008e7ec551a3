"""The parts of observations that the extended record adds, and reading them back.

Its compact observation is the basic one, then each place's face-down cards, the passes, and whether the player has
resigned. All unseen cards have one code, so it cannot tell the stock's from the face-down ones.
"""

import numpy as np

from patience_gym.cards import PACK
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined
from patience_gym.jit.conversions import signed
from patience_gym.rules.face_down import ALL_CARDS, face_down_slots, note_covered, piles_to_turn, unseen_cards
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import MAX_PLACES, NONE, OUT_OF_PLAY, UNSEEN, Record
from patience_gym.rules.stock import seen_top, stock_size

MAX_COMPACT_SIZE = 2 * MAX_PLACES + PACK + 4
CARD_FACTS = (
    *("face up in a pile", "in a cell or the reserve", "in the waste", "on a foundation", "seen in the stock"),
    *("out of play", "a free top card", "the cards on top of it / 32", "the face-down cards under it / 32"),
)
_FACTS = len(CARD_FACTS)
_IN_STOCK, _OUT, _FREE, _DEPTH, _DOWN = range(4, _FACTS)
_FACT_OF_GROUP = np.array([0, 1, 1, 2, 3])


@inlined
def write_compact(rules: CompiledRules, record: Record, out: np.ndarray) -> None:
    bits.copy_bytes(record.top, 0, out, 0, rules.PLACES)
    bits.copy_bytes(record.under, 0, out, rules.PLACES, PACK)
    end = rules.PLACES + PACK + 2
    out[end - 2], out[end - 1] = stock_size(record), seen_top(record)
    bits.copy_bytes(record.down, 0, out, end, rules.PLACES)
    out[end + rules.PLACES], out[end + rules.PLACES + 1] = record.passes[0], record.resigned[0]


@inlined
def write_card_facts(rules: CompiledRules, record: Record, out: np.ndarray) -> None:
    for index in range(PACK * _FACTS):
        out[index] = 0
    for card in range(PACK):
        out[card * _FACTS + _OUT] = record.under[card] == OUT_OF_PLAY
    for place in range(rules.PLACES + 1):
        is_stock = place == rules.PLACES
        card, depth = seen_top(record) if is_stock else signed(record.top[place]), 0
        while card != NONE:
            facts = out[card * _FACTS :]
            facts[_IN_STOCK if is_stock else _FACT_OF_GROUP[rules.GROUPS[place]]] = 1
            if not is_stock:
                facts[_FREE] = depth == 0 and record.covered[0] >> place & 1 == 0
                facts[_DOWN] = min(record.down[place] / 32, 1)
            facts[_DEPTH], card, depth = min(depth / 32, 1), signed(record.under[card]), depth + 1


def write_order(rules: CompiledRules, record: Record, places: np.ndarray, scale: int) -> None:
    """The face-down cards count on from the stock's, pile by pile and from the bottom."""
    number = 0
    for slot in range(record.dealt, PACK):
        places[record.deck[slot]], number = (number + 1) / scale, number + 1
    for pile in range(rules.PLACES):
        slots = bits.members_equal(record.lies_in, pile)
        while slots:
            places[record.deck[bits.lowest(slots)]], number, slots = (number + 1) / scale, number + 1, slots & slots - 1


@inlined
def is_sound(rules: CompiledRules, compact: np.ndarray) -> bool:
    under, down = compact[rules.PLACES :], compact[rules.PLACES + PACK + 2 :]
    unseen, stock = bits.members_equal(under, UNSEEN), signed(under[PACK])
    unplaced, length, hidden = ALL_CARDS ^ unseen ^ bits.members_equal(under, OUT_OF_PLAY), 0, 0
    for place in range(rules.PLACES + 1):
        card, length = compact[place] if place < rules.PLACES else under[PACK + 1], 0
        hidden += down[place] if place < rules.PLACES else 0
        while card != NONE:
            if card > NONE or not unplaced >> card & 1:
                return False
            unplaced, card, length = unplaced ^ 1 << card, under[card], length + 1
    adds_up = length <= stock and bits.count(unseen) == hidden + stock - length
    return unplaced == 0 and adds_up and down[rules.PLACES] < NONE and down[rules.PLACES + 1] <= 1


@inlined
def read_cards(rules: CompiledRules, compact: np.ndarray, record: Record) -> None:
    end, slot = rules.PLACES + PACK + 2, 0
    for place in range(MAX_PLACES):
        record.top[place], record.heights[place], record.down[place] = NONE, 0, 0
    for other in range(PACK):
        record.lies_in[other] = NONE
    bits.copy_bytes(compact, rules.PLACES, record.under, 0, PACK)
    record.under[NONE], record.dealt = NONE, PACK - compact[end - 2]
    record.passes[0], record.resigned[0] = compact[end + rules.PLACES], compact[end + rules.PLACES + 1]
    for place in range(rules.PLACES):
        card = record.top[place] = compact[place]
        height = record.down[place] = signed(compact[end + place])
        for _ in range(height):
            record.lies_in[slot], slot = place, slot + 1
        while card != NONE:
            card, height = record.under[card], height + 1
        record.heights[place] = height
    card, slot = compact[end - 1], signed(record.dealt)
    while card != NONE:
        record.deck[slot], card, slot = card, record.under[card], slot + 1
    _fill_in_order(record, face_down_slots(record) | ALL_CARDS >> slot << slot)
    record.covered[0] = 0
    if rules.HAS_COVERS:
        note_covered(record, rules.COVERS, MAX_PLACES)


def guess_stock(rules: CompiledRules, record: Record) -> None:
    _fill_in_order(record, unseen_slots(rules, record))


@inlined
def _fill_in_order(record: Record, slots: int) -> None:
    unseen = unseen_cards(record)
    while unseen:
        record.deck[bits.lowest(slots)], slots, unseen = bits.lowest(unseen), slots & slots - 1, unseen & unseen - 1


@inlined
def unseen_slots(rules: CompiledRules, record: Record) -> int:
    """The stock's unseen cards are the last of the deck."""
    slots = face_down_slots(record)
    first = PACK - (bits.count(unseen_cards(record)) - bits.count(slots))
    return slots | ALL_CARDS >> first << first


def hide_draws(rules: CompiledRules, before: Record, after: Record) -> int:
    """This leaves a table that is fit only for `write_compact`."""
    drawn = unseen_cards(before) & ~unseen_cards(after)
    slots, shown = unseen_slots(rules, before) if drawn else 0, seen_top(after)
    while slots:
        slot = bits.highest(slots)
        card, slots = signed(before.deck[slot]), slots ^ 1 << slot
        if drawn >> card & 1:
            below, over = after.under[card], bits.lowest(bits.members_equal(after.under, card))
            is_in_stock = bits.members_equal(after.deck, card) >> after.dealt != 0
            for place in range(rules.PLACES):
                after.top[place] = below if after.top[place] == card else after.top[place]
            if over < PACK:
                after.under[over] = below
            shown, after.under[card] = signed(below) if shown == card else shown, UNSEEN
            if slot < before.dealt:
                after.down[before.lies_in[slot]] += 1
            elif not is_in_stock:
                after.dealt -= 1
                after.deck[after.dealt] = card
    if shown != NONE:
        after.deck[after.dealt] = shown
    return bits.count(drawn)


def holds_cards_soundly(rules: CompiledRules, record: Record) -> bool:
    """Whether it is as `read_cards` would make it, but for the slots and the order of its unseen cards."""
    compact, again = bits.scratch(MAX_COMPACT_SIZE, np.uint8), bits.scratch(1, rules.RECORD)
    wrong = record.dealt > PACK or record.under[NONE] != NONE
    for slot in range(PACK):
        wrong |= record.deck[slot] >= PACK
    if wrong:
        return False
    write_compact(rules, record, compact)
    if not is_sound(rules, compact):
        return False
    other, placed = again[0], 0
    read_cards(rules, compact, other)
    for place in range(MAX_PLACES):
        wrong |= record.top[place] != other.top[place] or record.heights[place] != other.heights[place]
        wrong |= not record.down[place] == other.down[place] == bits.count(bits.members_equal(record.lies_in, place))
    slots = unseen_slots(rules, other) >> record.dealt << record.dealt | face_down_slots(record)
    for slot in range(PACK):
        placed |= (slots >> slot & 1) << record.deck[slot]
        wrong |= slot >= record.dealt and not slots >> slot & 1 and record.deck[slot] != other.deck[slot]
    wrong |= face_down_slots(record) >> record.dealt != 0 or record.covered[0] != other.covered[0]
    wrong |= (
        record.passes[0] >= rules.MOST_PASSES or (record.resigned[0] and rules.RESIGN < 0) or piles_to_turn(record) != 0
    )
    return not wrong and placed == unseen_cards(record) and bits.count(slots) == bits.count(placed)
