"""Up and Up with a stock, on sets of bits."""

import numpy as np

from patience_gym.games import UpAndUpStock
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined
from patience_gym.position import Position
from patience_gym.rules.chance import shuffle as shuffle
from patience_gym.rules.lineage import rule_sheet
from patience_gym.rules.record import (
    NONE,
    Record,
    cards_in_play,
    deal_card,
    next_in_stock,
    piles_showing,
    put,
    stock_size,
    take,
)
from patience_gym.tuned.building import PILE_FACTS as PILE_FACTS
from patience_gym.tuned.building import PILE_MOVE_NAMES, PILE_MOVES, PILES, mark_pile_moves, ranks_needed, write_facts

SUITS_MATTER = False
STOCK_FACE_UP = True

_RULE_SHEET = rule_sheet(UpAndUpStock)

OPTIONS = ()

MOVES = (*PILE_MOVE_NAMES, *(f"s>{pile + 1}" for pile in range(PILES)), "end")
FIRST_STOCK_MOVE = len(PILE_MOVES)
NEEDS = ranks_needed(wrap=True)


@inlined
def lay_out(table: Record) -> None:
    for pile in range(PILES):
        deal_card(table, pile)


@inlined
def mark_legal(table: Record, mask: np.ndarray) -> bool:
    """Mark the legal moves, `end` aside, and return whether the game goes on."""
    piles_progress = mark_pile_moves(table, NEEDS, mask)
    targets = piles_showing(table, NEEDS[next_in_stock(table)], PILES)
    bits.write_flags(targets, mask, FIRST_STOCK_MOVE, PILES)
    return (stock_size(table) > 0) & (piles_progress | (targets != 0))


@inlined
def play(table: Record, move: int) -> None:
    if move >= FIRST_STOCK_MOVE:
        play_stock_card(table, move - FIRST_STOCK_MOVE)
    else:
        source = PILE_MOVES[move, 0]
        put(table, take(table, source), PILE_MOVES[move, 1])
        if table.top[source] == NONE:
            play_stock_card(table, source)


@inlined
def play_stock_card(table: Record, pile: int) -> None:
    deal_card(table, pile)
    table.score += 1


@inlined
def count_score(table: Record) -> int:
    """Cards on the piles."""
    return cards_in_play(table) - stock_size(table)


@inlined
def perfect_score(table: Record) -> int:
    """A game is won when it is over with this score: every card in play has left the stock."""
    return cards_in_play(table)


@inlined
def write_pile_facts(table: Record, pile: int, out: np.ndarray) -> None:
    write_facts(table, NEEDS, pile, out)


def check_position(position: Position) -> None:
    """`can_arise`, naming the cards at fault."""
    if position.stock and () in position.piles:
        gap = position.piles.index(()) + 1
        raise ValueError(f"pile {gap} is empty, but the stock would have refilled it with {position.stock[0]}")
