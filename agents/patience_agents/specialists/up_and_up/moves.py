"""Up and Up: which moves achieve nothing, and which one greedy plays."""

import numpy as np

from patience_agents.specialists.up_and_up import StackingRules
from patience_agents.specialists.up_and_up.layouts import (
    FIRST_STOCK_MOVE,
    LAYOUT,
    Layout,
    follow_move,
    ranks_showing,
    read_layout,
    wraps,
)
from patience_gym.games.fast.building import PILE_MOVES, PILES, is_hop
from patience_gym.lowlevel import NONE, Record, bits, compiled, inlined


@inlined
def is_idle(rules: StackingRules, record: Record, move: int) -> bool:
    return move < FIRST_STOCK_MOVE and is_hop(record, rules.NEEDS, record.top[PILE_MOVES[move, 0]])


@inlined
def _merit(rules: StackingRules, layout: Layout) -> int:
    """Without a stock: score, then distinct top ranks. With one: distinct top ranks, then lone cards."""
    distinct = bits.count(ranks_showing(layout))
    if not wraps(rules):
        return layout.score * 16 + distinct
    lone = 0
    for pile in range(PILES):
        lone += (layout.length[pile] == 1) & (layout.rest[pile] == NONE)
    return distinct * 16 + lone


@compiled
def greedy_move(rules: StackingRules, record: Record, mask: np.ndarray, turn: int) -> int:
    """Head for the progress move of most merit. Ties go to the fewest hops, then to the first action.

    After a hop the same progress is one hop nearer, so the best choice only improves: there is no loop.
    """
    layouts = bits.scratch(2, LAYOUT)
    read_layout(rules, record, layouts[0])
    chosen, best = rules.END, -1
    for move in range(rules.END):
        if mask[move]:
            layouts[1] = layouts[0]
            hops = follow_move(rules, record, layouts[1], move)
            merit = _merit(rules, layouts[1]) * 16 + 15 - hops
            merit = merit if hops >= 0 else 0  # for a mask that leaves nothing better
            if merit > best:
                chosen, best = move, merit
    return chosen
