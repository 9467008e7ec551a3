"""Bookkeeping that runs before and after each method of a game: giving it the table, and showing freed cards."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from patience_gym.rules.base import Rules, options_of, pack_of
from patience_gym.rules.face_down import face_down, note_covered, piles_to_turn, turn_up_free_cards
from patience_gym.rules.kinds import DRAW, RESIGN
from patience_gym.rules.record import UNSEEN, Record, has_resigned, height, record_type
from patience_gym.rules.relations import Relations
from patience_gym.rules.stock import passes_over, show_stock, stock_size
from patience_gym.rules.table import Table


class Bookkeeping(NamedTuple):
    table_of: Callable[[Record, bool], Table]  # the flag locks it
    reveal: Callable[[Record], None]
    cards_shown: Callable[[Record], int]  # from the top of the stock
    is_possible: Callable[[Record], bool]


def bookkeeping_for(definition: type[Rules], game: Any, relations: Relations) -> Bookkeeping:
    """Plain functions, in which `game(record)` is an instance of the class.

    Numba drops a branch on a closure's constant, so a game compiles only what it uses.
    """
    piles = relations.piles
    places = relations.places
    first_cell = relations.first_cell
    covers = relations.covers
    has_covers = relations.has_covers
    hides_cards = relations.hides_cards
    stock_face_up = relations.stock_face_up
    suit_bits = pack_of(definition).suit_bits
    has_cells = first_cell < relations.first_stack
    draws = DRAW in definition.moves
    resigns = RESIGN in definition.moves
    # Where no cards are hidden, a foundation shows one card, and those that it covered are out of play.
    first_stack = relations.first_stack if hides_cards else places

    def table_of(record: Record, locked: bool) -> Table:
        return Table(record, piles, first_stack, places, draws, stock_face_up, suit_bits, locked, 0)

    def cards_shown(record: Record) -> int:
        if draws:  # noqa: SIM102 (only then does the class have `shortcuts`)
            if game(record).shortcuts:
                return len(record.deck)
        return 1 if stock_face_up and hides_cards else 0

    def reveal(record: Record) -> None:
        if hides_cards:
            if has_covers:
                note_covered(record, covers, piles)
            turn_up_free_cards(record)
            show_stock(record, cards_shown(record))

    def is_possible(record: Record) -> bool:
        end_of_cells = first_stack
        if has_cells:
            end_of_cells = first_cell + game(record).cells
        passes = 1
        if draws:
            passes = max(game(record).passes, 1)

        is_wrong = passes_over(record) >= passes or (has_resigned(record) and not resigns)
        is_wrong |= piles_to_turn(record) != 0
        shown = min(cards_shown(record), stock_size(record))
        is_wrong |= shown > 0 and record.under[record.deck[record.dealt + shown - 1]] == UNSEEN
        for place in range(piles, places):
            is_wrong |= face_down(record, place) > 0
        for place in range(piles, first_stack):
            is_wrong |= height(record, place) > (1 if place < end_of_cells else 0)
        return not is_wrong

    return Bookkeeping(table_of, reveal, cards_shown, is_possible)


def record_type_of(definition: type[Rules], relations: Relations) -> np.dtype:
    options = len(options_of(definition))
    return record_type(relations.places, options, relations.hides_cards, definition.packs, relations.goes_by_face)


def blank_record(definition: type[Rules], relations: Relations, options: Mapping[str, Any]) -> np.ndarray:
    """An array of one record, with these options or else the defaults."""
    own = options_of(definition)
    records = np.zeros(1, record_type_of(definition, relations))
    records["options"][0, : len(own)] = [options.get(option.name, option.default) for option in own]
    return records
