"""The mask of Fortunes, without a question for each of its 144 long moves."""

import numpy as np

from patience_gym.games.fast import aces_up
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined
from patience_gym.rules.pile_moves import LONGEST_SHIFT
from patience_gym.rules.record import Record, height
from patience_gym.rules.stock import stock_size

_COUNTS = LONGEST_SHIFT - 1
_FIRST_LONG_MOVE = aces_up.DEAL
_DEAL = _FIRST_LONG_MOVE + len(aces_up.GAP_MOVES) * _COUNTS


@inlined
def mark_legal(record: Record, mask: np.ndarray) -> bool:
    discardable = aces_up.discardable_piles(record)
    gaps = aces_up.empty_piles(record)
    bits.write_flags(discardable, mask, 0, aces_up.PILES)
    shifts = aces_up.MOVES_BETWEEN[aces_up.ALL_PILES ^ gaps, gaps]
    bits.copy_bytes(shifts, 0, mask, aces_up.FIRST_GAP_MOVE, len(shifts))
    for move in range(_FIRST_LONG_MOVE, _DEAL):
        mask[move] = 0
    sources = aces_up.stacked_piles(record) if gaps else 0
    uncovers = sources != 0
    while sources:
        source = bits.lowest(sources)
        sources = sources & sources - 1
        counts = (1 << min(height(record, source), LONGEST_SHIFT) - 1) - 1
        for pair in range(3 * source, 3 * source + 3):
            bits.write_flags(counts * shifts[pair], mask, _FIRST_LONG_MOVE + pair * _COUNTS, _COUNTS)
    mask[_DEAL] = stock_size(record) > 0
    return (stock_size(record) > 0) | (discardable != 0) | uncovers
