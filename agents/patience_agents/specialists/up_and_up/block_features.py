"""The features that `detailed` adds with a stock: which runs can move, and how the next card could change that.

A block is an unbroken range of showing ranks. A run can move once its block reaches the rank below its start. The
ranks that are missing down to there are its holes.
"""

import numpy as np

from patience_agents.specialists.pattern_counts import FeatureGroups, clear, tally
from patience_agents.specialists.up_and_up import StackingRules
from patience_agents.specialists.up_and_up.features import SLOTS, count_ranks
from patience_agents.specialists.up_and_up.layouts import Layout, above, lowest_in_run, ranks_showing, reach_below
from patience_gym.games.fast.ascending import PILES
from patience_gym.lowlevel import Record, bits, compiled, signed

# Each comment says what the group counts, and then what its axes are. A rank's "shows" are the piles that show it.
_groups = FeatureGroups()
WINDOW = _groups.add(2**7)  # waiting cards: which of the seven ranks around it show
GAP = _groups.add(4, 5, 5)  # gaps above blocks: width; waiting cards of its first rank; of its second
STUCK = _groups.add(4, 6, 3)  # runs that cannot move: holes; depth below the block; shows of the rank that it needs
CROWD = _groups.add(5, 7, 3)  # blocks: width; spare piles; runs that can move
FREE = _groups.add(5, 3, 2)  # runs that can move: waiting cards of its start; shows of the rank below; of its start
FOOT = _groups.add(3, 3, 3, 5)  # lowest ranks of blocks: shows; runs that start there; just above; cards waiting for it
BELOW = _groups.add(3, 5, 3, 3)  # ranks under blocks: shows of the next down; waiting cards; runs one short; two short
CHANGE = _groups.add(3, 3, 3, 3)  # waiting cards: runs that it frees; shows of its place; free runs; runs that it traps
BLOCKS_SIZE = _groups.size

# Runs are counted for each block at its lowest rank, except that the last two fields count them at the rank of the
# card that would free them, and of the card that must not be covered.
RUNS = np.dtype([(name, np.int64) for name in ("all", "movable", "one_short", "two_short", "freed", "trapped")])


@compiled
def describe_blocks(rules: StackingRules, record: Record, layout: Layout, out: np.ndarray) -> None:
    """Add to cleared features, for a game that is not yet won, and so has no empty pile."""
    showing = bits.scratch(SLOTS, np.int64)
    waiting = bits.scratch(SLOTS, np.int64)
    starts = bits.scratch(SLOTS, np.int64)
    stock = count_ranks(rules, record, layout, showing, waiting, starts)
    ranks = ranks_showing(layout)
    circle = ranks | ranks << 13 | ranks << 26  # The ranks go round three times, so that a shift never runs off them.
    runs = bits.scratch(SLOTS, RUNS)
    clear(bits.as_bytes(runs))

    movable = 0
    for pile in range(PILES):
        top = signed(layout.top[pile])
        reach = reach_below(rules, ranks, top)
        foot = above(rules, top, -reach)
        start = lowest_in_run(rules, layout, pile)
        needed = above(rules, start, -1)
        depth = min(layout.length[pile] - reach, 12)
        runs[foot].all += 1
        if depth <= 0:
            movable += 1
            runs[foot].movable += 1
            runs[needed].trapped += showing[needed] == 1
            kind = waiting[start] * 3 + min(showing[needed], 3) - 1
            tally(out, FREE + kind * 2 + (showing[start] > 1), 0.5)
        else:
            holes = depth - bits.count(circle >> foot + 13 - depth & (1 << depth) - 1)
            runs[foot].one_short += depth == 1
            runs[foot].two_short += depth == 2
            if holes == 1 and (depth == 1 or showing[above(rules, foot, -2)] > 1):
                runs[above(rules, foot, -1)].freed += 1
            kind = (min(holes, 4) - 1) * 6 + min(depth, 6) - 1
            tally(out, STUCK + kind * 3 + min(showing[needed], 2), 0.5)

    for here in range(13):
        down = above(rules, here, -1)
        up = above(rules, here, 1)
        block = runs[here]
        share = 4 * waiting[here] / max(stock, 1)
        tally(out, WINDOW + (circle >> here + 10 & 127), share)
        kind = (min(block.freed, 2) * 3 + min(showing[down], 2)) * 3 + min(movable, 2)
        tally(out, CHANGE + kind * 3 + min(runs[down].trapped, 2), share)
        if not block.all:
            continue

        width = bits.lowest(~circle >> here)
        kind = (min(width, 5) - 1) * 7 + min(block.all - width, 6)
        tally(out, CROWD + kind * 3 + min(block.movable, 2), 0.5)
        gap_width = bits.lowest(circle >> here + width)
        kind = (min(gap_width, 4) - 1) * 5 + waiting[above(rules, here, width)]
        tally(out, GAP + kind * 5 + waiting[above(rules, here, width + 1)], 0.5)
        kind = ((min(showing[here], 3) - 1) * 3 + min(starts[here], 2)) * 3 + min(starts[up], 2)
        tally(out, FOOT + kind * 5 + waiting[up], 0.5)
        kind = (min(showing[above(rules, here, -2)], 2) * 5 + waiting[down]) * 3 + min(block.one_short, 2)
        tally(out, BELOW + kind * 3 + min(block.two_short, 2), 0.5)
