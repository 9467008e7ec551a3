"""The mask and the play of each kind of move that names a pile, and takes from it the cards that fit.

These serve games in which a card's name does not say which one is meant. A source is a pile, or the waste after them.
As in `card_moves.py`, a `mark_` function sets the legal moves in a cleared mask, and returns whether one is progress.
"""

from typing import Any

import numpy as np

from patience_gym.jit.compiler import inlined
from patience_gym.jit.conversions import signed
from patience_gym.jit.sets import lowest, make_room
from patience_gym.rules.face_down import is_covered
from patience_gym.rules.movable import alone_covers_a_face_down_card, first_gap, foundation_for
from patience_gym.rules.record import NONE, Record
from patience_gym.rules.relations import Relations
from patience_gym.rules.table import Table


@inlined
def find_runs(rules: Any, table: Table, game: Relations, runs: Any) -> None:
    """For each source, write the set of the faces in the run that can move from its top."""
    record = table._record
    longest = min(signed(rules.longest_run(table, False)), game.most_moved)
    for source in range(source_count(game)):
        card = _free_top(record, game, place_of_source(game, source))
        faces = 0
        for _ in range(longest if source < game.piles else 1):
            if card == NONE:
                break
            faces |= 1 << signed(game.faces[card])
            card = _next_in_run(record, game, card)
        runs[source] = faces


@inlined
def mark_to_piles(rules: Any, table: Table, mask: np.ndarray, game: Relations, movable: Any) -> bool:
    record = table._record
    runs = make_room()
    find_runs(rules, table, game, runs)
    wanted = make_room()
    for pile in range(game.piles):
        wanted[pile] = signed(game.takes[game.faces[_free_top(record, game, pile)]])

    progress = False
    for source in range(source_count(game)):
        targets = 0
        for pile in range(game.piles):
            targets |= signed(runs[source] & wanted[pile] != 0) << pile
        targets &= ~(1 << source)
        place = place_of_source(game, source)
        while targets:
            target = lowest(targets)
            targets &= targets - 1
            count = cards_that_fit(record, game, place, target)
            if rules.can_shift_many(table, place, target, count):
                mask[source * (game.piles - 1) + target - (target > source)] = True
                progress = progress or _is_progress(rules, table, game, place, target, count)
    return progress


@inlined
def mark_to_gaps(rules: Any, table: Table, mask: np.ndarray, game: Relations, movable: Any) -> bool:
    record = table._record
    gap = first_gap(record)
    if gap >= game.piles:
        return False

    longest = min(signed(rules.longest_run(table, True)), game.most_moved)
    progress = False
    for source in range(source_count(game)):
        place = place_of_source(game, source)
        card = _free_top(record, game, place)
        most = min(longest, signed(record.heights[place]) - 1) if source < game.piles else 1  # never a whole pile
        for count in range(1, most + 1):
            if card == NONE:
                break
            if game.fill_gaps >> signed(game.faces[card]) & 1 and rules.can_shift_many(table, place, gap, count):
                mask[source * game.most_moved + count - 1] = True
                progress = progress or _is_progress(rules, table, game, place, gap, count)
            card = _next_in_run(record, game, card)
    return progress


@inlined
def mark_to_foundations(rules: Any, table: Table, mask: np.ndarray, game: Relations, movable: Any) -> bool:
    record = table._record
    wanted = 0
    for foundation in range(game.first_foundation, game.places):
        wanted |= signed(game.follows[game.faces[record.top[foundation]]])

    progress = False
    for source in range(source_count(game)):
        place = place_of_source(game, source)
        face = signed(game.faces[_free_top(record, game, place)])
        if wanted >> face & 1 and rules.can_shift_many(table, place, foundation_for(record, game, face), 1):
            mask[source] = True
            progress = True
    return progress


@inlined
def source_count(game: Relations) -> int:
    return game.piles + (game.first_stack < game.first_foundation)


@inlined
def place_of_source(game: Relations, source: int) -> int:
    return source if source < game.piles else game.first_stack


@inlined
def cards_that_fit(record: Record, game: Relations, source: int, target: int) -> int:
    """The fewest cards from the top of one place whose lowest fits on another. The move must be possible."""
    wanted = signed(game.takes[game.faces[record.top[target]]])
    card = signed(record.top[source])
    count = 1
    while card != NONE and not wanted >> signed(game.faces[card]) & 1:
        card = signed(record.under[card])
        count += 1
    return count


@inlined
def _free_top(record: Record, game: Relations, place: int) -> int:
    return NONE if game.has_covers and is_covered(record, place) else signed(record.top[place])


@inlined
def _next_in_run(record: Record, game: Relations, card: int) -> int:
    """The card beneath this one if the two move together, or else NONE."""
    below = signed(record.under[card])
    return below if game.carries[game.faces[below]] >> signed(game.faces[card]) & 1 else NONE


@inlined
def _is_progress(rules: Any, table: Table, game: Relations, source: int, target: int, count: int) -> bool:
    """Whether a move takes a card from the waste, shows one, or removes some."""
    record = table._record
    hidden = signed(record.down[source])
    takes_all_that_show = hidden + count == record.heights[source]
    shows_a_card = takes_all_that_show and (hidden > 0 or alone_covers_a_face_down_card(record, game, source))
    return source >= game.piles or shows_a_card or rules.removes_cards(table, source, target, count) != 0


@inlined
def to_pile(rules: Any, table: Table, game: Relations, source: int, target: int, count: int) -> None:
    rules.shift_many(table, source, target, cards_that_fit(table._record, game, source, target))


@inlined
def to_gap(rules: Any, table: Table, game: Relations, source: int, target: int, count: int) -> None:
    rules.shift_many(table, source, first_gap(table._record), count)


@inlined
def to_foundation(rules: Any, table: Table, game: Relations, source: int, target: int, count: int) -> None:
    rules.shift_many(table, source, foundation_for(table._record, game, table.top(source)), 1)
