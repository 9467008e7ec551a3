"""The cards whose places a player does not know: guessing them, shuffling them, and hiding them again."""

import numpy as np

from patience_gym.cards import PACK
from patience_gym.engine.observation import face_up_card
from patience_gym.jit import bits
from patience_gym.jit.compiler import compiled, inlined, kernel_of
from patience_gym.jit.conversions import signed
from patience_gym.rules.by_address import attach
from patience_gym.rules.chance import draw
from patience_gym.rules.face_down import face_down_slots
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import (
    MAX_CODES,
    NONE,
    NOWHERE,
    SECOND_PACK,
    UNSEEN,
    Record,
    cards_in_play,
    count_in,
    hides_cards,
    is_card,
    last_index,
    place_showing,
)


@inlined
def _unknown_cards(rules: CompiledRules, record: Record, first: int) -> int:
    """Of the pack whose codes begin at `first`, the set of the cards that are face down or have yet to be shown."""
    unseen = bits.members_equal(record.under[first:], UNSEEN)
    return unseen if hides_cards(record) else unseen & ~(1 << face_up_card(rules, record))


@inlined
def count_unknown(rules: CompiledRules, record: Record) -> int:
    """How many such cards there are."""
    if hides_cards(record):
        return count_in(record.under, UNSEEN)
    return bits.count(_unknown_cards(rules, record, 0))


@inlined
def list_unknown(rules: CompiledRules, record: Record, cards: np.ndarray, slots: np.ndarray) -> int:
    """Write those cards, and the deck's slots that hold them, each in ascending order. Return how many there are."""
    count = 0
    for first in range(0, len(record.under), SECOND_PACK):
        count = _list_members(_unknown_cards(rules, record, first), first, cards, count)
    face_down = 0
    for first in range(0, len(record.lies_in), PACK):
        face_down = _list_members(face_down_slots(record, first), first, slots, face_down)
    for index in range(face_down, count):  # the stock's are the last slots of the deck
        slots[index] = len(record.deck) - count + index
    return count


@inlined
def _list_members(members: int, first: int, listed: np.ndarray, count: int) -> int:
    while members:
        listed[np.uint64(count)] = first + bits.lowest(members)
        members &= members - 1
        count += 1
    return count


@inlined
def guess_stock(rules: CompiledRules, record: Record) -> None:
    """Put the unknown cards into their slots in the order of their codes, which says nothing of their true order."""
    cards = bits.scratch(MAX_CODES, np.uint8)
    slots = bits.scratch(MAX_CODES, np.uint8)
    for index in range(list_unknown(rules, record, cards, slots)):
        record.deck[slots[index]] = cards[index]


@kernel_of("the simulator")
def shuffle_unseen(description: int, records: np.ndarray, streams: np.ndarray) -> None:
    """Give each record's unknown cards a uniformly random order, which depends on its random stream alone."""
    rules = attach(description, records)
    cards = bits.scratch(MAX_CODES, np.uint8)
    slots = bits.scratch(MAX_CODES, np.uint8)
    for row in range(len(records)):
        record = records[row]
        state = streams[row]
        for index in range(list_unknown(rules, record, cards, slots)):  # an inside-out Fisher-Yates shuffle
            other = 0
            if index:
                state, other = draw(state, index + 1)
            record.deck[slots[index]] = record.deck[slots[other]]
            record.deck[slots[other]] = cards[index]


@inlined
def hide_draws(rules: CompiledRules, before: Record, after: Record) -> int:
    """Put back the unknown cards that a move turned up, and return how many there were.

    If there were any, `after` is left fit only for `write_compact` and for its score.
    """
    if not hides_cards(before) and after.dealt == before.dealt:  # the commonest case, and quicker than counting
        return 0
    draws = count_unknown(rules, before) - count_unknown(rules, after)
    if draws:
        return _hide(rules, before, after, draws)
    return 0


@compiled
def _hide(rules: CompiledRules, before: Record, after: Record, draws: int) -> int:
    dealt = signed(after.dealt)
    in_play = cards_in_play(after)
    shown = face_up_card(rules, after)
    for first in range(0, len(before.under), SECOND_PACK):
        drawn = _unknown_cards(rules, before, first) & ~_unknown_cards(rules, after, first)
        while drawn:
            card = first + bits.lowest(drawn)
            drawn &= drawn - 1
            below = signed(after.under[card])
            _unlink(after, card)
            if card == shown:
                shown = below if is_card(after, below) else NONE
            pile = _pile_that_hid(before, card)
            if pile != NOWHERE:
                after.down[pile] += 1
            elif last_index(after.deck, card) < dealt:  # it has left the stock
                after.dealt -= 1
    if after.dealt < len(after.deck):
        after.deck[after.dealt] = shown

    # The cards were only guessed. So what they brought about must not show: the score that a deal gained by them, or
    # the removal of other cards along with them.
    if dealt > before.dealt:
        took_others_along = in_play < cards_in_play(after) < cards_in_play(before)
        if took_others_along:
            draws = dealt - before.dealt
            _copy_what_shows(before, after)
        if took_others_along or _show_the_same(before, after):
            after.score = before.score
    return draws


@inlined
def _unlink(record: Record, card: int) -> None:
    """Take a card out of the pile, or the seen part of the stock, that it is in."""
    place = place_showing(record, card)
    if place != NOWHERE:
        record.top[place] = record.under[card]
    else:
        above = last_index(record.under, card)
        if above >= 0:
            record.under[above] = record.under[card]
    record.under[card] = UNSEEN


@inlined
def _pile_that_hid(record: Record, card: int) -> int:
    """The pile in which a card lies face down, or NOWHERE."""
    for first in range(0, len(record.lies_in), PACK):
        slots = bits.members_equal(record.deck[first:], card) & face_down_slots(record, first)
        if slots:
            return signed(record.lies_in[first + bits.lowest(slots)])
    return NOWHERE


@inlined
def _show_the_same(record: Record, other: Record) -> bool:
    difference = 0
    for code in range(len(record.under)):
        difference |= record.under[code] ^ other.under[code]
    for place in range(len(record.top)):
        difference |= record.top[place] ^ other.top[place]
    return difference == 0


@inlined
def _copy_what_shows(record: Record, copy: Record) -> None:
    bits.copy_bytes(record.top, 0, copy.top, 0, len(record.top))
    bits.copy_bytes(record.under, 0, copy.under, 0, len(record.under))
    bits.copy_bytes(record.down, 0, copy.down, 0, len(record.down))
    bits.copy_bytes(record.deck, 0, copy.deck, 0, len(record.deck))
    copy.dealt = record.dealt
