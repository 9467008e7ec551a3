"""The cards whose places a player does not know: guessing them, shuffling them, and hiding them again."""

import numpy as np

from patience_gym.cards import PACK
from patience_gym.engine.observation import face_up_card
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined, kernel_of
from patience_gym.jit.conversions import signed
from patience_gym.rules.by_address import attach
from patience_gym.rules.chance import draw
from patience_gym.rules.face_down import ALL_CARDS, face_down_slots, unseen_cards
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import NONE, NOWHERE, UNSEEN, Record, last_index, place_showing


@inlined
def unknown_cards(rules: CompiledRules, record: Record) -> int:
    """The set of the cards that are face down, or in the stock and not yet shown."""
    return unseen_cards(record) & ~(1 << face_up_card(rules, record))


@inlined
def unseen_slots(rules: CompiledRules, record: Record) -> int:
    """The set of the deck's slots that hold those cards. The stock's are the last slots of the deck."""
    face_down = face_down_slots(record)
    in_stock = bits.count(unknown_cards(rules, record)) - bits.count(face_down)
    return face_down | (ALL_CARDS ^ (ALL_CARDS >> in_stock))


@inlined
def guess_stock(rules: CompiledRules, record: Record) -> None:
    """Put the unknown cards into their slots in the order of their codes, which says nothing of their true order."""
    cards = unknown_cards(rules, record)
    slots = unseen_slots(rules, record)
    while cards:
        record.deck[bits.lowest(slots)] = bits.lowest(cards)
        cards &= cards - 1
        slots &= slots - 1


@kernel_of("the simulator")
def shuffle_unseen(description: int, records: np.ndarray, streams: np.ndarray) -> None:
    """Give each record's unknown cards a uniformly random order, which depends on its random stream alone."""
    rules = attach(description, records)
    listed = bits.scratch(PACK, np.int64)
    for row in range(len(records)):
        record = records[row]
        state = streams[row]
        cards = unknown_cards(rules, record)
        slots = unseen_slots(rules, record)
        for index in range(bits.count(slots)):  # an inside-out Fisher-Yates shuffle
            listed[index] = bits.lowest(slots)
            other = 0
            if index:
                state, other = draw(state, index + 1)
            record.deck[listed[index]] = record.deck[listed[other]]
            record.deck[listed[other]] = bits.lowest(cards)
            cards &= cards - 1
            slots &= slots - 1


@inlined
def hide_draws(rules: CompiledRules, before: Record, after: Record) -> int:
    """Put back the unknown cards that a move turned up, and return how many there were.

    If there were any, `after` is left fit only for `write_compact`.
    """
    if not len(before.down) and after.dealt == before.dealt:  # the commonest case, and quicker than comparing the sets
        return 0
    drawn = unknown_cards(rules, before) & ~unknown_cards(rules, after)
    if not drawn:
        return 0
    draws = bits.count(drawn)
    face_down = face_down_slots(before)
    dealt = signed(after.dealt)
    shown = face_up_card(rules, after)
    while drawn:
        card = bits.lowest(drawn)
        drawn &= drawn - 1

        # Unlink the card from the pile, or the seen part of the stock, that it is in.
        below = after.under[card]
        place = place_showing(after, card)
        if place != NOWHERE:
            after.top[place] = below
        else:
            above = last_index(after.under, card)
            if above >= 0:
                after.under[above] = below
        if card == shown:
            shown = min(signed(below), NONE)
        after.under[card] = UNSEEN

        slot = bits.lowest(bits.members_equal(before.deck, card) & face_down)
        if slot < PACK:
            after.down[before.lies_in[slot]] += 1
        elif not bits.members_equal(after.deck, card) >> dealt:  # it has left the stock
            after.dealt -= 1
    if after.dealt < PACK:
        after.deck[after.dealt] = shown
    return draws
