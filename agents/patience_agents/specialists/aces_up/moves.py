"""Aces Up: which moves achieve nothing, and which one greedy plays."""

import numpy as np

from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import NONE, Record, put, take
from patience_gym.games.fast.aces_up import (
    DEAL,
    FIRST_GAP_MOVE,
    GAP_MOVES,
    discardable_piles,
    empty_piles,
    stacked_piles,
    strength,
)


@inlined
def is_idle(rules: CompiledRules, table: Record, move: int) -> bool:
    """Moving a pile's only card just renumbers the piles, which is nothing to one who cannot see the stock."""
    return FIRST_GAP_MOVE <= move < DEAL and table.under[table.top[GAP_MOVES[move - FIRST_GAP_MOVE, 0]]] == NONE


@inlined
def greedy_move(rules: CompiledRules, table: Record, mask: np.ndarray, turn: int) -> int:
    """Discard; else fill a gap; else deal.

    The best move to a gap uncovers a discard that opens a gap again, and the next best any discard.
    Ties go to the highest card, then to the first action.
    """
    discards = mask[0] | mask[1] << 1 | mask[2] << 2 | mask[3] << 3
    if discards:
        return bits.lowest(discards)
    chosen, best = DEAL, -1
    if empty_piles(table):
        for move in range(FIRST_GAP_MOVE, DEAL):
            if mask[move] and not is_idle(rules, table, move):
                source, gap = GAP_MOVES[move - FIRST_GAP_MOVE, 0], GAP_MOVES[move - FIRST_GAP_MOVE, 1]
                put(table, take(table, source), gap)
                uncovered = discardable_piles(table)
                merit = 13 * ((uncovered != 0) + (uncovered & ~stacked_piles(table) != 0)) + strength(table.top[gap])
                put(table, take(table, gap), source)
                if merit > best:
                    chosen, best = move, merit
    return chosen
