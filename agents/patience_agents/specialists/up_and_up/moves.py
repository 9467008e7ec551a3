"""Up and Up: which moves achieve nothing, and how greedy rates each move."""

from patience_agents.specialists.up_and_up import StackingRules
from patience_agents.specialists.up_and_up.layouts import (
    FIRST_STOCK_MOVE,
    LAYOUT,
    follow_move,
    ranks_showing,
    read_layout,
    wraps,
)
from patience_gym.games.fast.ascending import PILE_MOVES, PILES, is_hop
from patience_gym.lowlevel import NONE, Record, bits, inlined

DEPTH = 1


@inlined
def is_idle(rules: StackingRules, record: Record, move: int) -> bool:
    """Whether the move is a hop: its card already lies on the rank below it."""
    return move < FIRST_STOCK_MOVE and is_hop(record, rules.NEEDS, record.top[PILE_MOVES[move, 0]])


@inlined
def rate_move(rules: StackingRules, before: Record, move: int, after: Record, depth: int) -> float:
    """Rate the progress that a move makes, or that it leads to by hops from its pile.

    Without a stock, the score counts most, and then the distinct ranks on top. With one, the distinct ranks count most,
    and then the piles of one card. Ties go to the fewest hops.
    """
    layout = bits.scratch(1, LAYOUT)[0]
    read_layout(rules, before, layout)
    hops = follow_move(rules, before, layout, move)
    if hops < 0:
        return -16  # below any progress

    distinct_ranks = bits.count(ranks_showing(layout))
    if not wraps(rules):
        return 256 * layout.score + 16 * distinct_ranks - hops
    lone_cards = 0
    for pile in range(PILES):
        lone_cards += (layout.length[pile] == 1) & (layout.rest[pile] == NONE)
    return 256 * distinct_ranks + 16 * lone_cards - hops
