"""The mask and the play of each kind of move that names a card.

A `mark_` function sets the legal moves in its kind's part of a mask, which has been cleared. It returns whether one of
them makes progress: plays to a foundation, removes a card, takes one from the stock or waste, or shows an unseen one.

Sets of cards are sets of bits, and `cards &= cards - 1` takes the lowest one out.
"""

from typing import Any

import numpy as np

from patience_gym.cards import PACK
from patience_gym.jit.compiler import inlined
from patience_gym.jit.conversions import signed
from patience_gym.jit.sets import count, lowest, where_52
from patience_gym.rules.face_down import ALL_CARDS
from patience_gym.rules.movable import Movable, empty_cell, first_gap, foundation_for, has_pass_left, has_shortcuts
from patience_gym.rules.record import NONE, NOWHERE, UNSEEN, find_card, place_showing
from patience_gym.rules.relations import Relations
from patience_gym.rules.stock import deal_face_up, dealt_in_turns, take_back
from patience_gym.rules.table import Table


@inlined
def mark_to_piles(rules: Any, table: Table, mask: np.ndarray, game: Relations, movable: Movable) -> bool:
    record = table._record
    fitting = 0
    for pile in range(game.piles):
        fitting |= signed(game.takes[record.top[pile]])

    progress = False
    cards = fitting & movable.to_piles
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        parents = signed(game.goes_on[card])
        targets = parents & movable.tops
        if movable.over_own_pile >> card & 1:
            own_pile, _ = find_card(record, card)
            targets &= ~(1 << signed(record.top[own_pile]))
        while targets:
            onto = lowest(targets)
            targets &= targets - 1
            if rules.can_move(table, card, place_showing(record, onto)):
                mask[game.stacks_before[card] + _index_in(parents, onto)] = True
                progress |= movable.progress >> card & 1 != 0
    return progress


@inlined
def mark_to_gaps(rules: Any, table: Table, mask: np.ndarray, game: Relations, movable: Movable) -> bool:
    gap = first_gap(table._record)
    cards = movable.to_gaps & game.fill_gaps if gap < game.piles else 0
    marked = _mark_moves_to(rules, table, mask, game.fill_gaps, cards, gap)
    return marked & movable.progress != 0


@inlined
def mark_to_cells(rules: Any, table: Table, mask: np.ndarray, game: Relations, movable: Movable) -> bool:
    cell = empty_cell(table._record, game)
    cards = movable.tops if cell < game.first_cell + signed(rules.cells) else 0
    marked = _mark_moves_to(rules, table, mask, ALL_CARDS, cards, cell)
    return marked & movable.progress != 0


@inlined
def mark_to_foundations(rules: Any, table: Table, mask: np.ndarray, game: Relations, movable: Movable) -> bool:
    record = table._record
    wanted = 0
    for foundation in range(game.first_foundation, game.places):
        wanted |= signed(game.follows[record.top[foundation]])

    progress = False
    cards = wanted & movable.singles
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        if rules.can_move(table, card, foundation_for(record, game, card)):
            mask[_index_in(game.go_to_foundations, card)] = True
            progress = True
    return progress


@inlined
def mark_pairs(rules: Any, table: Table, mask: np.ndarray, game: Relations, movable: Movable) -> bool:
    progress = False
    cards = movable.singles
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        partners = signed(game.pairs[card]) & cards
        while partners:
            other = lowest(partners)
            partners &= partners - 1
            if rules.can_remove(table, card) and rules.can_remove(table, other):
                mask[game.pairs_before[card] + _index_in(game.pairs[card], other)] = True
                progress = True
    return progress


@inlined
def mark_removals(rules: Any, table: Table, mask: np.ndarray, game: Relations, movable: Movable) -> bool:
    progress = False
    cards = movable.singles & game.go_alone
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        if rules.can_remove(table, card):
            mask[_index_in(game.go_alone, card)] = True
            progress = True
    return progress


@inlined
def mark_draw(rules: Any, table: Table, mask: np.ndarray, game: Relations, movable: Movable) -> bool:
    if has_shortcuts(rules, game):
        return False
    if table.stock == 0:
        mask[0] = table.has_cards(game.first_stack) and has_pass_left(rules, table)
        return False
    mask[0] = True
    record = table._record
    shown = min(signed(rules.cards_drawn) + game.stock_face_up, table.stock)
    last_shown = record.deck[signed(record.dealt) + shown - 1]
    return record.under[last_shown] == UNSEEN


@inlined
def mark_nothing(rules: Any, table: Table, mask: np.ndarray, game: Relations, movable: Movable) -> bool:
    """Whether `resign` is legal follows from all the other moves."""
    return False


@inlined
def _mark_moves_to(rules: Any, table: Table, mask: np.ndarray, listed: int, cards: int, place: int) -> int:
    """`listed` are the cards that have such an action. Returns those of `cards` that can go to this place."""
    marked = 0
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        if rules.can_move(table, card, place):
            mask[_index_in(listed, card)] = True
            marked |= 1 << card
    return marked


@inlined
def _index_in(cards: int, card: int) -> int:
    return count(cards & (1 << card) - 1)


@inlined
def to_pile(rules: Any, table: Table, game: Relations, card: int, other: int) -> None:
    _deal_up_to(rules, table, game, card)
    rules.move_card(table, card, place_showing(table._record, other))


@inlined
def to_gap(rules: Any, table: Table, game: Relations, card: int, other: int) -> None:
    _deal_up_to(rules, table, game, card)
    rules.move_card(table, card, first_gap(table._record))


@inlined
def to_cell(rules: Any, table: Table, game: Relations, card: int, other: int) -> None:
    rules.move_card(table, card, empty_cell(table._record, game))


@inlined
def to_foundation(rules: Any, table: Table, game: Relations, card: int, other: int) -> None:
    _deal_up_to(rules, table, game, card)
    rules.move_card(table, card, foundation_for(table._record, game, card))


@inlined
def pair(rules: Any, table: Table, game: Relations, card: int, other: int) -> None:
    rules.remove_card(table, card)
    rules.remove_card(table, other)


@inlined
def remove(rules: Any, table: Table, game: Relations, card: int, other: int) -> None:
    _deal_up_to(rules, table, game, card)
    rules.remove_card(table, card)


@inlined
def draw(rules: Any, table: Table, game: Relations, card: int, other: int) -> None:
    waste = game.first_stack
    if table.stock == 0:
        table.turn_over(waste)
        _count_pass(rules, table)
    else:
        deal_face_up(table._record, waste, min(signed(rules.cards_drawn), table.stock))


@inlined
def resign(rules: Any, table: Table, game: Relations, card: int, other: int) -> None:
    table._record.resigned[0] = True


@inlined
def _deal_up_to(rules: Any, table: Table, game: Relations, card: int) -> None:
    """With shortcuts, make the deals that bring this card to the top of the waste."""
    record = table._record
    waste = game.first_stack
    if not has_shortcuts(rules, game) or place_showing(record, card) != NOWHERE:
        return

    ahead = lowest(where_52(record.deck, card) >> signed(record.dealt))
    if ahead < PACK:  # it is in the stock
        is_in_turn = dealt_in_turns(signed(rules.cards_drawn)) >> ahead & 1
        if ahead + 1 < table.stock and not is_in_turn:
            _count_pass(rules, table)
        deal_face_up(record, waste, ahead + 1)
        return

    found = signed(record.top[waste])
    depth = 0
    while found not in (card, NONE):
        found = signed(record.under[found])
        depth += 1
    if found == card:  # it is in the waste, and not in a pile
        take_back(record, waste, depth)
        _count_pass(rules, table)


@inlined
def _count_pass(rules: Any, table: Table) -> None:
    if rules.passes != 0:  # unlimited ones are not counted
        table._record.passes[0] += 1
