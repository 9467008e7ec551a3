"""The mask and the pile facts of Up and Up with a stock."""

import numpy as np

from patience_gym.games.fast.ascending import PILE_FACTS as PILE_FACTS
from patience_gym.games.fast.ascending import PILE_MOVES, PILES, mark_pile_moves, ranks_needed, write_facts
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined
from patience_gym.position import Position
from patience_gym.rules.record import Record, piles_showing
from patience_gym.rules.stock import next_in_stock, stock_size

FIRST_STOCK_MOVE = len(PILE_MOVES)
NEEDS = ranks_needed(wrap=True)


@inlined
def mark_legal(record: Record, mask: np.ndarray) -> bool:
    piles_progress = mark_pile_moves(record, NEEDS, mask)
    targets = piles_showing(record, NEEDS[next_in_stock(record)], PILES)
    bits.write_flags(targets, mask, FIRST_STOCK_MOVE, PILES)
    return (stock_size(record) > 0) & (piles_progress | (targets != 0))


@inlined
def write_pile_facts(record: Record, pile: int, out: np.ndarray) -> None:
    write_facts(record, NEEDS, pile, out)


def explain_position(position: Position) -> str:
    return (
        f"pile {position.piles.index(()) + 1} is empty, but the stock would have refilled it with {position.stock[0]}"
    )
