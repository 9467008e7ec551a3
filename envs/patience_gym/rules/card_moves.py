"""The mask and the play of each kind of move that names a card.

A `mark_` function sets the legal moves in its kind's part of a mask, which has been cleared. It returns whether one of
them makes progress: plays to a foundation, removes a card, takes one from the stock or waste, or shows an unseen one.
"""

from typing import Any, NamedTuple

import numpy as np

from patience_gym.cards import PACK
from patience_gym.jit.compiler import inlined
from patience_gym.jit.conversions import signed
from patience_gym.jit.sets import count, lowest, room_for_32, where_32, where_52
from patience_gym.rules.face_down import ALL_CARDS
from patience_gym.rules.record import NONE, NOWHERE, UNSEEN, find_card, place_showing, suit
from patience_gym.rules.relations import Relations
from patience_gym.rules.stock import cards_in_reach, deal_face_up, dealt_in_turns, seen_top, take_back
from patience_gym.rules.table import Table


class Movable(NamedTuple):
    """Sets of cards."""

    tops: int  # the free top cards of the piles
    singles: int  # those, and the free cards of the cells, the waste and the stock
    to_piles: int  # singles, the lowest cards of runs, and what may come back from a foundation
    to_gaps: int
    over_own_pile: int  # those that fit the top card of their own pile
    progress: int  # those whose move takes from the stock or waste, or shows an unseen card


@inlined
def _find_in_piles(rules: Any, table: Table, game: Relations) -> Movable:
    """All piles are gone down in step, and with no branch, since a processor cannot guess how long each run is."""
    record, lowest_cards, tops = table._record, room_for_32(), 0
    for pile in range(game.piles):
        is_covered = game.has_covers and signed(record.covered[0]) >> pile & 1 != 0
        lowest_cards[pile] = NONE if is_covered else signed(record.top[pile])
        tops |= 1 << lowest_cards[pile]
    to_piles = to_gaps = tops
    over_own_pile = whole = progress = 0
    if game.has_runs:
        longest, length, level, earlier = signed(rules.longest_run(table, False)), 1, tops, 0
        longest_to_gap = signed(rules.longest_run(table, True)) if first_gap(record, game) < game.piles else 1
        while level != earlier:
            level, earlier, length = 0, level, length + 1
            for pile in range(game.piles):
                card = signed(game.run_ends[np.uint64(lowest_cards[pile]), record.under[lowest_cards[pile]]])
                lowest_cards[pile] = card
                level |= 1 << card
                over_own_pile |= 1 << card & signed(game.takes[record.top[pile]]) if game.fits_own_pile else 0
            to_piles |= level & -signed(length <= longest)
            to_gaps |= level & -signed(length <= longest_to_gap)
    for pile in range(game.piles):
        is_last, hides = record.under[lowest_cards[pile]] == NONE, record.down[pile] != 0
        whole |= signed(is_last & (not hides)) << lowest_cards[pile]
        progress |= signed(is_last & (hides | _alone_covers_a_face_down_card(record, game, pile))) << lowest_cards[pile]
    return Movable(tops, tops, to_piles, to_gaps & ~whole, over_own_pile, progress)


@inlined
def find_movable(rules: Any, table: Table, game: Relations) -> Movable:
    record, in_piles = table._record, _find_in_piles(rules, table, game)
    loose = back = 0
    for place in range(game.piles, game.first_stack):
        loose |= 1 << signed(record.top[place])
    for place in range(game.first_foundation, game.places):
        back |= 1 << signed(record.top[place]) & game.come_back
    drawn = 1 << seen_top(record) if game.stock_face_up else 0
    if _has_shortcuts(rules, game):
        drawn = cards_in_reach(record, game.first_stack, _cards_drawn(rules), _has_pass_left(rules, table))
    elif game.first_stack < game.first_foundation:
        drawn |= 1 << signed(record.top[game.first_stack])
    loose |= drawn
    return Movable(
        in_piles.tops & ALL_CARDS,
        (in_piles.tops | loose) & ALL_CARDS,
        (in_piles.to_piles | loose | back) & ALL_CARDS,
        (in_piles.to_gaps | loose | back) & ALL_CARDS,
        in_piles.over_own_pile,
        in_piles.progress | drawn,
    )


@inlined
def _alone_covers_a_face_down_card(record: Any, game: Relations, pile: int) -> bool:
    found = False
    if game.has_covers and game.has_runs | (game.fill_gaps != 0) | (game.piles < game.first_stack):
        filled = ~where_32(record.heights, 0)
        for other in range(game.piles):
            found |= (game.covers[other] & filled == 1 << pile) & (record.top[other] == NONE) & (record.down[other] > 0)
    return found


@inlined
def mark_to_piles(rules: Any, table: Table, mask: np.ndarray, game: Relations, cards: Movable) -> bool:
    record, fitting, progress = table._record, 0, False
    for pile in range(game.piles):
        fitting |= signed(game.takes[record.top[pile]])
    movers = fitting & cards.to_piles
    while movers:
        card, movers = lowest(movers), movers & movers - 1
        fits = signed(game.goes_on[card])
        targets = fits & cards.tops
        if cards.over_own_pile >> card & 1:
            targets &= ~(1 << signed(record.top[find_card(record, card)[0]]))
        while targets:
            onto, targets = lowest(targets), targets & targets - 1
            if rules.can_move(table, card, place_showing(record, onto)):
                mask[game.stacks_before[card] + _index_in(fits, onto)] = 1
                progress |= cards.progress >> card & 1 != 0
    return progress


@inlined
def mark_to_gaps(rules: Any, table: Table, mask: np.ndarray, game: Relations, cards: Movable) -> bool:
    gap = first_gap(table._record, game)
    movers = cards.to_gaps & game.fill_gaps if gap < game.piles else 0
    return _mark_moves_to(rules, table, mask, game.fill_gaps, movers, gap) & cards.progress != 0


@inlined
def mark_to_cells(rules: Any, table: Table, mask: np.ndarray, game: Relations, cards: Movable) -> bool:
    cell = empty_cell(table._record, game)
    movers = cards.tops if cell < game.first_cell + signed(rules.cells) else 0
    return _mark_moves_to(rules, table, mask, ALL_CARDS, movers, cell) & cards.progress != 0


@inlined
def mark_to_foundations(rules: Any, table: Table, mask: np.ndarray, game: Relations, cards: Movable) -> bool:
    record, wanted, progress = table._record, 0, False
    for place in range(game.first_foundation, game.places):
        wanted |= signed(game.follows[record.top[place]])
    movers = wanted & cards.singles
    while movers:
        card, movers = lowest(movers), movers & movers - 1
        if rules.can_move(table, card, foundation_for(record, game, card)):
            mask[_index_in(game.go_to_foundations, card)] = progress = True
    return progress


@inlined
def mark_pairs(rules: Any, table: Table, mask: np.ndarray, game: Relations, cards: Movable) -> bool:
    movers, progress = cards.singles, False
    while movers:
        card, movers = lowest(movers), movers & movers - 1
        partners = signed(game.pairs[card]) & movers
        while partners:
            other, partners = lowest(partners), partners & partners - 1
            if rules.can_remove(table, card) and rules.can_remove(table, other):
                mask[game.pairs_before[card] + _index_in(game.pairs[card], other)] = progress = True
    return progress


@inlined
def mark_removals(rules: Any, table: Table, mask: np.ndarray, game: Relations, cards: Movable) -> bool:
    movers, progress = cards.singles & game.go_alone, False
    while movers:
        card, movers = lowest(movers), movers & movers - 1
        if rules.can_remove(table, card):
            mask[_index_in(game.go_alone, card)] = progress = True
    return progress


@inlined
def mark_draw(rules: Any, table: Table, mask: np.ndarray, game: Relations, cards: Movable) -> bool:
    record = table._record
    if _has_shortcuts(rules, game):
        return False
    if table.stock == 0:
        mask[0] = table.has_cards(game.first_stack) and _has_pass_left(rules, table)
        return False
    mask[0] = True
    last_shown = min(signed(record.dealt) + _cards_drawn(rules) + game.stock_face_up, PACK) - 1
    return record.under[record.deck[last_shown]] == UNSEEN


@inlined
def mark_nothing(rules: Any, table: Table, mask: np.ndarray, game: Relations, cards: Movable) -> bool:
    """Whether `resign` is legal follows from all the other moves."""
    return False


@inlined
def to_pile(rules: Any, table: Table, game: Relations, card: int, onto: int, _: int) -> None:
    _deal_up_to(rules, table, game, card)
    rules.move_card(table, card, place_showing(table._record, onto))


@inlined
def to_gap(rules: Any, table: Table, game: Relations, card: int, _: int, __: int) -> None:
    _deal_up_to(rules, table, game, card)
    rules.move_card(table, card, first_gap(table._record, game))


@inlined
def to_cell(rules: Any, table: Table, game: Relations, card: int, _: int, __: int) -> None:
    rules.move_card(table, card, empty_cell(table._record, game))


@inlined
def to_foundation(rules: Any, table: Table, game: Relations, card: int, _: int, __: int) -> None:
    _deal_up_to(rules, table, game, card)
    rules.move_card(table, card, foundation_for(table._record, game, card))


@inlined
def pair(rules: Any, table: Table, game: Relations, card: int, other: int, _: int) -> None:
    rules.remove_card(table, card)
    rules.remove_card(table, other)


@inlined
def remove(rules: Any, table: Table, game: Relations, card: int, _: int, __: int) -> None:
    _deal_up_to(rules, table, game, card)
    rules.remove_card(table, card)


@inlined
def draw(rules: Any, table: Table, game: Relations, _: int, __: int, ___: int) -> None:
    if table.stock == 0:
        table.turn_over(game.first_stack)
        table._record.passes[0] += rules.passes != 0
    else:
        deal_face_up(table._record, game.first_stack, min(_cards_drawn(rules), table.stock))


@inlined
def resign(rules: Any, table: Table, game: Relations, _: int, __: int, ___: int) -> None:
    table._record.resigned[0] = True


@inlined
def _deal_up_to(rules: Any, table: Table, game: Relations, card: int) -> None:
    """With shortcuts, leave the stock and the waste as the deals would that bring this card to the top."""
    record, waste = table._record, game.first_stack
    if not _has_shortcuts(rules, game) or place_showing(record, card) != NOWHERE:
        return
    ahead = lowest(where_52(record.deck, card) >> signed(record.dealt))
    if ahead < PACK:
        is_next_pass = ahead + 1 < table.stock and not dealt_in_turns(_cards_drawn(rules)) >> ahead & 1
        deal_face_up(record, waste, ahead + 1)
    else:
        found, depth = signed(record.top[waste]), 0
        while found not in (card, NONE):
            found, depth = signed(record.under[found]), depth + 1
        is_next_pass = found == card
        take_back(record, waste, depth if is_next_pass else 0)
    record.passes[0] += is_next_pass & (rules.passes != 0)


@inlined
def foundation_for(record: Any, game: Relations, card: int) -> int:
    """That of its suit if it can go there, or else the first that it can go on."""
    chosen = own = game.first_foundation + suit(card) % (game.places - game.first_foundation)
    for place in range(game.places - 1, game.first_foundation - 1, -1):
        chosen = place if game.follows[record.top[place]] >> card & 1 else chosen
    return own if game.follows[record.top[own]] >> card & 1 else chosen


@inlined
def _mark_moves_to(rules: Any, table: Table, mask: np.ndarray, listed: int, movers: int, place: int) -> int:
    """Returns the cards that can go there."""
    marked = 0
    while movers:
        card, movers = lowest(movers), movers & movers - 1
        if rules.can_move(table, card, place):
            mask[_index_in(listed, card)], marked = 1, marked | 1 << card
    return marked


@inlined
def _index_in(members: int, card: int) -> int:
    return count(members & (1 << card) - 1)


@inlined
def first_gap(record: Any, game: Relations) -> int:
    """The leftmost, or a place after the piles."""
    return lowest(where_32(record.heights, 0) & ~signed(record.covered[0]))


@inlined
def empty_cell(record: Any, game: Relations) -> int:
    return game.first_cell + lowest(where_32(record.heights, 0) >> game.first_cell)


@inlined
def _has_shortcuts(rules: Any, game: Relations) -> bool:
    return game.first_stack < game.first_foundation and rules.shortcuts != 0


@inlined
def _cards_drawn(rules: Any) -> int:
    return signed(rules.cards_drawn)


@inlined
def _has_pass_left(rules: Any, table: Table) -> bool:
    return rules.passes == 0 or table.passes + 1 < rules.passes
