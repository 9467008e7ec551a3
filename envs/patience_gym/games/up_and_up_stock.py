"""Up and Up with a stock: play the whole stock onto ten piles.

Ten piles start with one card each. The other 42 cards form a stock, whose top card is face up.

- `2>3` moves the top card of pile 2 onto that of pile 3, which must be exactly one rank lower, in any
  suit. Ranks wrap round: an ace goes on a king, and a two on an ace.
- `s>3` plays the stock's face-up card on pile 3, by the same rule.
- A pile that is emptied takes the stock's top card as part of the same move.
- Moving a card that already lies on the rank below it is a hop, and any other move is progress.

The game is won as soon as the stock is empty. It is lost when no series of hops leads to progress.
The score is the number of cards on the piles, from 10 to 52.
"""

import numpy as np

from patience_gym import bits
from patience_gym.chance import shuffle as shuffle
from patience_gym.compiler import inlined
from patience_gym.games.building import PILE_FACTS as PILE_FACTS
from patience_gym.games.building import PILE_MOVE_NAMES, PILE_MOVES, PILES, mark_pile_moves, ranks_needed, write_facts
from patience_gym.position import Position
from patience_gym.table import (
    NONE,
    Table,
    cards_in_play,
    deal_card,
    next_in_stock,
    piles_showing,
    put,
    stock_size,
    take,
)

SUITS_MATTER = False
STOCK_FACE_UP = True

OPTIONS = ()

MOVES = (*PILE_MOVE_NAMES, *(f"s>{pile + 1}" for pile in range(PILES)), "end")
FIRST_STOCK_MOVE = len(PILE_MOVES)
NEEDS = ranks_needed(wrap=True)


@inlined
def lay_out(table: Table) -> None:
    for pile in range(PILES):
        deal_card(table, pile)


@inlined
def mark_legal(table: Table, mask: np.ndarray) -> bool:
    """Mark the legal moves, `end` aside, and return whether the game goes on."""
    piles_progress = mark_pile_moves(table, NEEDS, mask)
    targets = piles_showing(table, NEEDS[next_in_stock(table)], PILES)
    bits.write_flags(targets, mask, FIRST_STOCK_MOVE, PILES)
    return (stock_size(table) > 0) & (piles_progress | (targets != 0))


@inlined
def play(table: Table, move: int) -> None:
    if move >= FIRST_STOCK_MOVE:
        play_stock_card(table, move - FIRST_STOCK_MOVE)
    else:
        source = PILE_MOVES[move, 0]
        put(table, take(table, source), PILE_MOVES[move, 1])
        if table.top[source] == NONE:
            play_stock_card(table, source)


@inlined
def play_stock_card(table: Table, pile: int) -> None:
    deal_card(table, pile)
    table.score += 1


@inlined
def count_score(table: Table) -> int:
    """Cards on the piles."""
    return cards_in_play(table) - stock_size(table)


@inlined
def perfect_score(table: Table) -> int:
    """A game is won when it is over with this score: every card in play has left the stock."""
    return cards_in_play(table)


@inlined
def write_pile_facts(table: Table, pile: int, out: np.ndarray) -> None:
    write_facts(table, NEEDS, pile, out)


def check_position(position: Position) -> None:
    if position.stock and () in position.piles:
        gap = position.piles.index(()) + 1
        raise ValueError(f"pile {gap} is empty, but the stock would have refilled it with {position.stock[0]}")
