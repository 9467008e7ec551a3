"""Aces Up: which moves achieve nothing, and which one greedy plays."""

import numpy as np

from patience_gym.games.fast.aces_up import (
    DEAL,
    FIRST_GAP_MOVE,
    GAP_MOVES,
    discardable_piles,
    empty_piles,
    stacked_piles,
    strength,
)
from patience_gym.lowlevel import NONE, CompiledRules, Record, bits, inlined, put, take


@inlined
def is_idle(rules: CompiledRules, record: Record, move: int) -> bool:
    """Moving a pile's only card just renumbers the piles, which is nothing to one who cannot see the stock."""
    return FIRST_GAP_MOVE <= move < DEAL and record.under[record.top[GAP_MOVES[move - FIRST_GAP_MOVE, 0]]] == NONE


@inlined
def greedy_move(rules: CompiledRules, record: Record, mask: np.ndarray, turn: int) -> int:
    """Discard; else fill a gap; else deal.

    The best move to a gap uncovers a discard that opens a gap again, and the next best any discard.
    Ties go to the highest card, then to the first action.
    """
    discards = mask[0] | mask[1] << 1 | mask[2] << 2 | mask[3] << 3
    if discards:
        return bits.lowest(discards)
    chosen, best = DEAL, -1
    if empty_piles(record):
        for move in range(FIRST_GAP_MOVE, DEAL):
            if mask[move] and not is_idle(rules, record, move):
                source, gap = GAP_MOVES[move - FIRST_GAP_MOVE, 0], GAP_MOVES[move - FIRST_GAP_MOVE, 1]
                put(record, take(record, source), gap)
                uncovered = discardable_piles(record)
                merit = 13 * ((uncovered != 0) + (uncovered & ~stacked_piles(record) != 0)) + strength(record.top[gap])
                put(record, take(record, gap), source)
                if merit > best:
                    chosen, best = move, merit
    return chosen
