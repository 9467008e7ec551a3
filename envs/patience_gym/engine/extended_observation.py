"""The parts of observations that the extended record adds, and reading them back.

Its compact observation is the basic one, then each place's face-down cards, the passes, and whether the player has
resigned. All unseen cards have one code, so it cannot tell the stock's from the face-down ones.
"""

import numpy as np

from patience_gym.cards import PACK
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined
from patience_gym.jit.conversions import signed
from patience_gym.rules.extended import ALL_CARDS, face_down_slots, note_covered, piles_to_turn, seen_top, unseen_cards
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import MAX_PLACES, NONE, OUT_OF_PLAY, UNSEEN, Record, stock_size

MAX_COMPACT_SIZE = 2 * MAX_PLACES + PACK + 4
CARD_FACTS = (
    *("face up in a pile", "in a cell or the reserve", "in the waste", "on a foundation", "seen in the stock"),
    *("out of play", "a free top card", "the cards on top of it / 32", "the face-down cards under it / 32"),
)
_FACTS = len(CARD_FACTS)
_IN_STOCK, _OUT, _FREE, _DEPTH, _DOWN = range(4, _FACTS)
_FACT_OF_GROUP = np.array([0, 1, 1, 2, 3])


@inlined
def write_compact(rules: CompiledRules, table: Record, out: np.ndarray) -> None:
    bits.copy_bytes(table.top, 0, out, 0, rules.PILES)
    bits.copy_bytes(table.under, 0, out, rules.PILES, PACK)
    end = rules.PILES + PACK + 2
    out[end - 2], out[end - 1] = stock_size(table), seen_top(table)
    bits.copy_bytes(table.down, 0, out, end, rules.PILES)
    out[end + rules.PILES], out[end + rules.PILES + 1] = table.passes, table.resigned


@inlined
def write_card_facts(rules: CompiledRules, table: Record, out: np.ndarray) -> None:
    for index in range(PACK * _FACTS):
        out[index] = 0
    for card in range(PACK):
        out[card * _FACTS + _OUT] = table.under[card] == OUT_OF_PLAY
    for place in range(rules.PILES + 1):
        is_stock = place == rules.PILES
        card, depth = seen_top(table) if is_stock else signed(table.top[place]), 0
        while card != NONE:
            facts = out[card * _FACTS :]
            facts[_IN_STOCK if is_stock else _FACT_OF_GROUP[rules.GROUPS[place]]] = 1
            if not is_stock:
                facts[_FREE] = depth == 0 and table.covered >> place & 1 == 0
                facts[_DOWN] = min(table.down[place] / 32, 1)
            facts[_DEPTH], card, depth = min(depth / 32, 1), signed(table.under[card]), depth + 1


def write_order(rules: CompiledRules, table: Record, places: np.ndarray, scale: int) -> None:
    """The face-down cards count on from the stock's, pile by pile and from the bottom."""
    number = 0
    for slot in range(table.dealt, PACK):
        places[table.deck[slot]], number = (number + 1) / scale, number + 1
    for pile in range(rules.PILES):
        slots = bits.members_equal(table.lies_in, pile)
        while slots:
            places[table.deck[bits.lowest(slots)]], number, slots = (number + 1) / scale, number + 1, slots & slots - 1


@inlined
def is_sound(rules: CompiledRules, compact: np.ndarray) -> bool:
    under, down = compact[rules.PILES :], compact[rules.PILES + PACK + 2 :]
    unseen, stock = bits.members_equal(under, UNSEEN), signed(under[PACK])
    unplaced, length, hidden = ALL_CARDS ^ unseen ^ bits.members_equal(under, OUT_OF_PLAY), 0, 0
    for place in range(rules.PILES + 1):
        card, length = compact[place] if place < rules.PILES else under[PACK + 1], 0
        hidden += down[place] if place < rules.PILES else 0
        while card != NONE:
            if card > NONE or not unplaced >> card & 1:
                return False
            unplaced, card, length = unplaced ^ 1 << card, under[card], length + 1
    adds_up = length <= stock and bits.count(unseen) == hidden + stock - length
    return unplaced == 0 and adds_up and down[rules.PILES] < NONE and down[rules.PILES + 1] <= 1


@inlined
def read_cards(rules: CompiledRules, compact: np.ndarray, table: Record) -> None:
    end, slot = rules.PILES + PACK + 2, 0
    for place in range(MAX_PLACES):
        table.top[place], table.heights[place], table.down[place] = NONE, 0, 0
    for other in range(PACK):
        table.lies_in[other] = NONE
    bits.copy_bytes(compact, rules.PILES, table.under, 0, PACK)
    table.under[NONE], table.dealt = NONE, PACK - compact[end - 2]
    table.passes, table.resigned = compact[end + rules.PILES], compact[end + rules.PILES + 1]
    for place in range(rules.PILES):
        card = table.top[place] = compact[place]
        height = table.down[place] = signed(compact[end + place])
        for _ in range(height):
            table.lies_in[slot], slot = place, slot + 1
        while card != NONE:
            card, height = table.under[card], height + 1
        table.heights[place] = height
    card, slot = compact[end - 1], signed(table.dealt)
    while card != NONE:
        table.deck[slot], card, slot = card, table.under[card], slot + 1
    _fill_in_order(table, face_down_slots(table) | ALL_CARDS >> slot << slot)
    table.covered = 0
    if rules.HAS_COVERS:
        note_covered(table, rules.COVERS, MAX_PLACES)


def guess_stock(rules: CompiledRules, table: Record) -> None:
    _fill_in_order(table, unseen_slots(rules, table))


@inlined
def _fill_in_order(table: Record, slots: int) -> None:
    unseen = unseen_cards(table)
    while unseen:
        table.deck[bits.lowest(slots)], slots, unseen = bits.lowest(unseen), slots & slots - 1, unseen & unseen - 1


@inlined
def unseen_slots(rules: CompiledRules, table: Record) -> int:
    """The stock's unseen cards are the last of the deck."""
    slots = face_down_slots(table)
    first = PACK - (bits.count(unseen_cards(table)) - bits.count(slots))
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
            for place in range(rules.PILES):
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


def holds_cards_soundly(rules: CompiledRules, table: Record) -> bool:
    """Whether it is as `read_cards` would make it, but for the slots and the order of its unseen cards."""
    compact, again = bits.scratch(MAX_COMPACT_SIZE, np.uint8), bits.scratch(1, rules.TABLE)
    wrong = table.dealt > PACK or table.under[NONE] != NONE
    for slot in range(PACK):
        wrong |= table.deck[slot] >= PACK
    if wrong:
        return False
    write_compact(rules, table, compact)
    if not is_sound(rules, compact):
        return False
    other, placed = again[0], 0
    read_cards(rules, compact, other)
    for place in range(MAX_PLACES):
        wrong |= table.top[place] != other.top[place] or table.heights[place] != other.heights[place]
        wrong |= not table.down[place] == other.down[place] == bits.count(bits.members_equal(table.lies_in, place))
    slots = unseen_slots(rules, other) >> table.dealt << table.dealt | face_down_slots(table)
    for slot in range(PACK):
        placed |= (slots >> slot & 1) << table.deck[slot]
        wrong |= slot >= table.dealt and not slots >> slot & 1 and table.deck[slot] != other.deck[slot]
    wrong |= face_down_slots(table) >> table.dealt != 0 or table.covered != other.covered
    wrong |= table.passes >= rules.MOST_PASSES or (table.resigned and rules.RESIGN < 0) or piles_to_turn(table) != 0
    return not wrong and placed == unseen_cards(table) and bits.count(slots) == bits.count(placed)
