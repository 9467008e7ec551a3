"""Up and Up with a stock in more detail: which runs can move, and what the next card could change about that.

A block is an unbroken range of showing ranks. A run can move once its block reaches the rank below its start, and
the ranks that are missing down to there are its holes.
"""

import numpy as np

from patience_agents.specialists.tally import blocks, clear, tally
from patience_agents.specialists.up_and_up import StackingRules
from patience_agents.specialists.up_and_up.features import count_ranks
from patience_agents.specialists.up_and_up.layouts import Layout, above, lowest_in_run, ranks_showing, reach_below
from patience_gym.games.fast.building import PILES
from patience_gym.lowlevel import Record, bits, compiled, inlined

(
    WINDOW,  # a waiting card: which of the seven ranks around it show
    GAP,  # the gap above a block: its width × cards waiting for its first rank × for the next
    STUCK,  # a run that cannot move: its holes × how far below its block they go × how often the rank it needs shows
    CROWD,  # a block: its width × spare piles × runs that can move
    FREE,  # a run that can move: waiting cards of its lowest rank × how often the rank it needs shows × that one does
    FOOT,  # a block's lowest rank: how often it shows × runs that start there × just above × cards waiting for it
    BELOW,  # the rank under a block: how often the next down shows × its waiting cards × runs one short × two short
    CHANGE,  # a waiting card: runs that it frees × how often its place shows × runs that can move × runs that it traps
    DETAILS_SIZE,
) = blocks(2**7, 4 * 5 * 5, 4 * 6 * 3, 5 * 7 * 3, 5 * 3 * 2, 3 * 3 * 3 * 5, 3 * 5 * 3 * 3, 3**4)

# Runs are counted for each block, at its lowest rank; the last two count them at the rank that frees or traps them.
RUNS, MOVABLE, ONE_SHORT, TWO_SHORT, FREED, TRAPPED, COUNTS = range(0, 7 * 16, 16)


@compiled
def describe_details(rules: StackingRules, record: Record, layout: Layout, out: np.ndarray) -> None:
    """Add to cleared features, for a game that is not yet won, and so has no empty pile."""
    showing, waiting, starts = bits.scratch(16, np.int64), bits.scratch(16, np.int64), bits.scratch(16, np.int64)
    count_ranks(rules, record, layout, showing, waiting, starts)
    counts, ranks, stock, movable = bits.scratch(COUNTS, np.int64), ranks_showing(layout), 0, 0
    clear(counts)
    circle = ranks | ranks << 13 | ranks << 26
    for pile in range(PILES):
        _describe_run(rules, layout, pile, circle, showing, waiting, counts, out)
    for top in range(13):
        stock, movable = stock + waiting[top], movable + counts[MOVABLE + top]

    for top in range(13):
        down, up, share = above(rules, top, -1), above(rules, top, 1), 4 * waiting[top] / max(stock, 1)
        tally(out, WINDOW + (circle >> top + 10 & 127), share)
        kind = (min(counts[FREED + top], 2) * 3 + min(showing[down], 2)) * 3 + min(movable, 2)
        tally(out, CHANGE + kind * 3 + min(counts[TRAPPED + down], 2), share)
        if not counts[RUNS + top]:
            continue
        width = bits.lowest(~circle >> top)
        kind = (min(width, 5) - 1) * 7 + min(counts[RUNS + top] - width, 6)
        tally(out, CROWD + kind * 3 + min(counts[MOVABLE + top], 2), 0.5)
        kind = (min(bits.lowest(circle >> top + width), 4) - 1) * 5 + waiting[above(rules, top, width)]
        tally(out, GAP + kind * 5 + waiting[above(rules, top, width + 1)], 0.5)
        kind = ((min(showing[top], 3) - 1) * 3 + min(starts[top], 2)) * 3 + min(starts[up], 2)
        tally(out, FOOT + kind * 5 + waiting[up], 0.5)
        kind = (min(showing[above(rules, top, -2)], 2) * 5 + waiting[down]) * 3 + min(counts[ONE_SHORT + top], 2)
        tally(out, BELOW + kind * 3 + min(counts[TWO_SHORT + top], 2), 0.5)


@inlined
def _describe_run(
    rules: StackingRules,
    layout: Layout,
    pile: int,
    circle: int,
    showing: np.ndarray,
    waiting: np.ndarray,
    counts: np.ndarray,
    out: np.ndarray,
) -> None:
    reach, start = reach_below(rules, circle & (1 << 13) - 1, layout.top[pile]), lowest_in_run(rules, layout, pile)
    foot, needed = above(rules, layout.top[pile], -reach), above(rules, start, -1)
    depth = min(layout.length[pile] - reach, 12)
    counts[RUNS + foot] += 1
    if depth <= 0:
        counts[MOVABLE + foot] += 1
        counts[TRAPPED + needed] += showing[needed] == 1
        tally(out, FREE + (waiting[start] * 3 + min(showing[needed], 3) - 1) * 2 + (showing[start] > 1), 0.5)
        return
    holes = depth - bits.count(circle >> foot + 13 - depth & (1 << depth) - 1)
    counts[ONE_SHORT + foot] += depth == 1
    counts[TWO_SHORT + foot] += depth == 2
    counts[FREED + above(rules, foot, -1)] += holes == 1 and (depth == 1 or showing[above(rules, foot, -2)] > 1)
    tally(out, STUCK + ((min(holes, 4) - 1) * 6 + min(depth, 6) - 1) * 3 + min(showing[needed], 2), 0.5)
