"""What is done for a game's class round its own methods: giving it the table, showing cards, checking places."""

from typing import Any

from patience_gym.cards import PACK
from patience_gym.jit.sets import where_32
from patience_gym.rules.base import Rules
from patience_gym.rules.extended import note_covered, piles_to_turn, show_stock, turn_up_free_cards
from patience_gym.rules.extended_table import ExtendedTable
from patience_gym.rules.kinds import DRAW, RESIGN
from patience_gym.rules.record import NONE, UNSEEN, Record
from patience_gym.rules.relations import Relations
from patience_gym.rules.table import Table


def table_functions(definition: type[Rules], game: Any, relations: Relations) -> list[Any]:
    """`table_of`, `reveal` and `is_possible`, as plain functions."""
    return (_extended if relations.is_extended else _basic)(definition, game, relations)


def _basic(definition: type[Rules], game: Any, relations: Relations) -> list[Any]:
    piles, places, face_up = relations.piles, relations.places, relations.stock_face_up

    def table_of(record: Record, locked: bool) -> Table:
        return Table(record, piles, places, face_up, locked, 0)

    def reveal(record: Record) -> None:
        pass

    def is_possible(record: Record) -> bool:
        crowded = False
        for place in range(piles, places):
            crowded |= record.under[record.top[place]] != NONE
        return not crowded

    return [table_of, reveal, is_possible]


def _extended(definition: type[Rules], game: Any, relations: Relations) -> list[Any]:
    piles, first_cell, first_stack, _, places, covers, has_covers, face_up = relations[:8]
    draws, resigns, has_cells = DRAW in definition.moves, RESIGN in definition.moves, first_cell < first_stack

    def table_of(record: Record, locked: bool) -> ExtendedTable:
        return ExtendedTable(record, piles, places, face_up, locked, 0, first_stack, draws)

    def reveal(record: Record) -> None:
        if has_covers:
            note_covered(record, covers, piles)
        turn_up_free_cards(record)
        if face_up:
            show_stock(record, 1)
        if draws:
            show_stock(record, PACK if game(record).shortcuts else 0)

    def is_possible(record: Record) -> bool:
        last_shown, usable, passes = record.dealt if face_up else -1, first_cell, 1
        if has_cells:
            usable += game(record).cells
        if draws:
            last_shown, passes = PACK - 1 if game(record).shortcuts else last_shown, max(game(record).passes, 1)
        wrong = piles_to_turn(record) != 0 or (
            record.dealt <= last_shown < PACK and record.under[record.deck[last_shown]] == UNSEEN
        )
        for place in range(piles, first_stack):
            wrong |= record.heights[place] > (place < usable)
        wrong |= (~where_32(record.down, 0) & (1 << places) - 1) >> piles != 0
        return not (wrong or record.passes >= passes or record.resigned > resigns)

    return [table_of, reveal, is_possible]
