"""Which cards can move, in a game whose moves name a card. Sets of cards are sets of bits."""

from typing import Any, NamedTuple

import numpy as np

from patience_gym.jit.compiler import inlined
from patience_gym.jit.conversions import signed
from patience_gym.jit.sets import lowest, make_room, where_32
from patience_gym.rules.face_down import ALL_CARDS, covered_piles, is_covered
from patience_gym.rules.record import NONE, Record, goes_by_face, suit
from patience_gym.rules.relations import Relations
from patience_gym.rules.stock import cards_in_reach, seen_top
from patience_gym.rules.table import Table


class Movable(NamedTuple):
    tops: int  # the free top cards of the piles
    singles: int  # those, and the free cards of the cells, the waste and the stock
    to_piles: int  # singles, the lowest cards of runs, and what may come back from a foundation
    to_gaps: int
    over_own_pile: int  # those that fit the top card of their own pile
    progress: int  # those whose move takes from the stock or waste, or shows an unseen card


@inlined
def find_movable(rules: Any, table: Table, game: Relations) -> Movable:
    record = table._record
    in_piles = _find_in_piles(rules, table, game)

    drawn = 1 << seen_top(record) if game.stock_face_up else 0
    if has_shortcuts(rules, game):
        drawn = cards_in_reach(record, game.first_stack, signed(rules.cards_drawn), has_pass_left(rules, table))
    elif game.first_stack < game.first_foundation:  # there is a waste
        drawn |= 1 << signed(record.top[game.first_stack])

    loose = drawn
    for cell in range(game.piles, game.first_stack):
        loose |= 1 << signed(record.top[cell])
    back = 0
    for foundation in range(game.first_foundation, game.places):
        back |= 1 << signed(record.top[foundation]) & game.come_back

    # An empty place has added NONE, which ALL_CARDS takes out.
    return Movable(
        in_piles.tops & ALL_CARDS,
        (in_piles.tops | loose) & ALL_CARDS,
        (in_piles.to_piles | loose | back) & ALL_CARDS,
        (in_piles.to_gaps | loose | back) & ALL_CARDS,
        in_piles.over_own_pile,
        in_piles.progress | drawn,
    )


@inlined
def _find_in_piles(rules: Any, table: Table, game: Relations) -> Movable:
    """Go down all the piles in step, and with no branch, since a processor cannot guess how long each run is."""
    record = table._record
    run_bottoms = make_room()
    tops = 0
    for pile in range(game.piles):
        run_bottoms[pile] = NONE if game.has_covers and is_covered(record, pile) else signed(record.top[pile])
        tops |= 1 << run_bottoms[pile]

    to_piles = tops
    to_gaps = tops
    over_own_pile = 0
    if game.has_runs:
        longest = signed(rules.longest_run(table, False))
        longest_to_gap = signed(rules.longest_run(table, True)) if first_gap(record) < game.piles else 1
        length = 1
        bottoms = tops
        earlier_bottoms = 0
        while bottoms != earlier_bottoms:
            earlier_bottoms = bottoms
            bottoms = 0
            length += 1
            for pile in range(game.piles):
                card = run_bottoms[pile]
                card = signed(game.run_ends[np.uint64(card), record.under[card]])
                run_bottoms[pile] = card
                bottoms |= 1 << card
                if game.fits_own_pile:
                    over_own_pile |= 1 << card & signed(game.takes[record.top[pile]])
            to_piles |= bottoms & -signed(length <= longest)  # all of them, or none
            to_gaps |= bottoms & -signed(length <= longest_to_gap)

    whole_piles = 0
    progress = 0
    for pile in range(game.piles):
        card = run_bottoms[pile]
        is_last_face_up = record.under[card] == NONE
        lies_on_hidden = record.down[pile] != 0
        shows_a_card = lies_on_hidden | alone_covers_a_face_down_card(record, game, pile)
        whole_piles |= signed(is_last_face_up & (not lies_on_hidden)) << card
        progress |= signed(is_last_face_up & shows_a_card) << card
    return Movable(tops, tops, to_piles, to_gaps & ~whole_piles, over_own_pile, progress)


@inlined
def alone_covers_a_face_down_card(record: Record, game: Relations, pile: int) -> bool:
    # Where cards only leave the piles, every move is progress anyway.
    has_idle_moves = game.has_runs | (game.fill_gaps != 0) | (game.piles < game.first_stack)
    found = False
    if game.has_covers and has_idle_moves:
        filled = ~where_32(record.heights, 0)
        for other in range(game.piles):
            is_face_down = (record.top[other] == NONE) & (record.down[other] > 0)
            found |= is_face_down & (game.covers[other] & filled == 1 << pile)
    return found


@inlined
def first_gap(record: Record) -> int:
    """The leftmost empty pile that no other covers, or else a place after the piles."""
    return lowest(where_32(record.heights, 0) & ~covered_piles(record))


@inlined
def empty_cell(record: Record, game: Relations) -> int:
    """The first, or else a place after the cells."""
    return game.first_cell + lowest(where_32(record.heights, 0) >> game.first_cell)


@inlined
def foundation_for(record: Record, game: Relations, card: int) -> int:
    """The foundation of the card's suit if it can go there, or else the first that it can go on."""
    own = game.first_foundation + suit(card) % (game.places - game.first_foundation)
    chosen = own
    for place in range(game.places - 1, game.first_foundation - 1, -1):
        if _followers(record, game, place) >> card & 1:
            chosen = place
    return own if _followers(record, game, own) >> card & 1 else chosen


@inlined
def _followers(record: Record, game: Relations, foundation: int) -> int:
    if goes_by_face(record):
        return game.follows[game.faces[record.top[foundation]]]
    return game.follows[record.top[foundation]]


@inlined
def has_shortcuts(rules: Any, game: Relations) -> bool:
    return game.first_stack < game.first_foundation and rules.shortcuts != 0


@inlined
def has_pass_left(rules: Any, table: Table) -> bool:
    return rules.passes == 0 or table.passes + 1 < rules.passes
