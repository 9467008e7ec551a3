"""Searching Up and Up by progress moves alone, with all the hops between them taken into account.

A hop swaps the top ranks of two piles that show neighbouring ranks. So among the piles that show an
unbroken range of ranks (a block), hops can share those ranks out in any way that takes no pile below
the start of its run, and can undo that too. Positions that differ only so are one node of the search.

A progress move covers a card. If no other of that rank shows, the block breaks in two for good, and
which piles are left on which side matters: every such choice is a separate child.
"""

import numpy as np

from patience_agents.specialists.up_and_up import StackingRules
from patience_agents.specialists.up_and_up.layouts import (
    EMPTY,
    LAYOUT,
    STOCK,
    Layout,
    above,
    action_of,
    can_dig,
    lowest_in_run,
    move_card,
    ranks_showing,
    reach_above,
    reach_below,
)
from patience_gym.games.fast.ascending import PILES
from patience_gym.lowlevel import PACK, Record, bits, compiled, hash_words, inlined, rank, signed

MAX_CHILDREN = 10 * 70 + 126  # ways to split eight piles for each source, and nine for the stock
KEY_WORDS = 4


@compiled
def list_children(rules: StackingRules, record: Record, layout: Layout, children: np.ndarray) -> int:
    """Write every layout that is one progress move away, and return how many. Some may be alike."""
    ranks = ranks_showing(layout)
    count = 0
    for pile in range(PILES):
        if can_dig(rules, layout, pile, ranks):
            covered = above(rules, lowest_in_run(rules, layout, pile), -1)
            count += _list_splits(rules, record, layout, pile, covered, children[count:])
    if layout.dealt < PACK:
        covered = above(rules, rank(record.deck[layout.dealt]), -1)
        if ranks >> covered & 1:
            count += _list_splits(rules, record, layout, STOCK, covered, children[count:])
    return count


@compiled
def _list_splits(
    rules: StackingRules, record: Record, layout: Layout, source: int, covered: int, children: np.ndarray
) -> int:
    """List the results of moving from `source` onto rank `covered`. Levels count up from that rank."""
    ranks = ranks_showing(layout)
    bottom = -reach_below(rules, ranks, covered)
    top = reach_above(rules, ranks, covered)
    level = bits.scratch(PILES, np.int64)  # of each pile's top card
    floor = bits.scratch(PILES, np.int64)  # the lowest level that hops can take a pile to
    places = bits.scratch(PILES, np.int64)  # the levels to be shared out, ascending
    block = can_sink = 0  # sets of piles: those that share the levels, and those that can go below level 0
    size = sunk = at_zero = 0  # counts of the places: all of them, those below level 0, and those at it
    for height in range(bottom, top + 1):
        wanted = above(rules, covered, height)
        spare = source != STOCK and height == 1  # the source takes one place at level 1
        for pile in range(PILES):
            if layout.top[pile] == wanted:
                level[pile] = height
                floor[pile] = height + 1 - layout.length[pile]
                block |= (pile != source) << pile
                can_sink |= (floor[pile] < 0) << pile
                if not spare:
                    places[size] = height
                    size += 1
                    sunk += height < 0
                    at_zero += height == 0
                spare = False
    if at_zero > 1:  # the block stays whole, so any one arrangement stands for all
        can_sink = sunk = 0

    count = 0
    lower = 0
    while True:  # over the subsets of can_sink
        if bits.count(lower) == sunk:
            children[count] = layout
            child = children[count]
            left = block
            fits = True
            for place in range(size):
                pile = _lowest_that_fits(left & lower if place < sunk else left, level, floor, places[place])
                if pile < 0:
                    fits = False
                    break
                left ^= 1 << pile
                _set_level(rules, child, pile, places[place] - level[pile])
                if places[place] == 0:
                    child.target = pile
            if fits:
                if source != STOCK:
                    _set_level(rules, child, source, 1 - level[source])
                bits.copy_bytes(child.top, 0, child.arranged, 0, PILES)
                child.source = source
                move_card(rules, record, child, source, child.target)
                count += 1
        lower = (lower - can_sink) & can_sink
        if lower == 0 or sunk == 0:
            return count


@inlined
def _lowest_that_fits(piles: int, level: np.ndarray, floor: np.ndarray, place: int) -> int:
    """Places fill from the bottom, so any pile that fits is a safe choice; the lowest needs fewest hops."""
    best = -1
    while piles:
        pile = bits.lowest(piles)
        piles &= piles - 1
        if floor[pile] <= place and (best < 0 or level[pile] < level[best]):
            best = pile
    return best


@inlined
def _set_level(rules: StackingRules, layout: Layout, pile: int, change: int) -> None:
    layout.top[pile] = above(rules, layout.top[pile], change)
    layout.length[pile] += change


@compiled
def write_key(rules: StackingRules, layout: Layout, key: np.ndarray) -> np.uint64:
    """Write four uint64 words that are equal exactly when layouts differ only by hops and pile order. Return a hash.

    The first word has the cards dealt and a count of each top rank. The others have 16 bits for each pile, sorted.
    """
    ranks = ranks_showing(layout)
    codes = bits.scratch(PILES, np.int64)
    counts = signed(layout.dealt) << 56
    for pile in range(PILES):
        top = layout.top[pile]
        codes[pile] = 0
        if top != EMPTY:
            # Hops change neither the lowest rank of a pile's block, nor where the pile's run starts within the block.
            reach = reach_below(rules, ranks, top)
            codes[pile] = above(rules, top, -reach) << 12 | layout.length[pile] - reach + 10 << 6 | layout.rest[pile]
            counts += 1 << 3 * top
    key[0] = counts
    key[1] = key[2] = key[3] = 0
    for pile in range(PILES):
        place = 0
        for other in range(PILES):
            place += codes[other] * 16 + other < codes[pile] * 16 + pile
        key[1 + (place >> 2)] |= np.uint64(codes[pile] << 16 * (place & 3))
    return hash_words(key, KEY_WORDS)


@compiled
def write_moves(rules: StackingRules, record: Record, layout: Layout, child: Layout, moves: np.ndarray) -> int:
    """Write the hops and the progress move that lead from a layout to its child, and return how many."""
    copy = bits.scratch(1, LAYOUT)
    copy[0] = layout
    now = copy[0]
    ranks = ranks_showing(layout)
    count = 0
    level = bits.scratch(PILES, np.int64)
    goal = bits.scratch(PILES, np.int64)
    for pile in range(PILES):
        level[pile] = reach_below(rules, ranks, now.top[pile])
        goal[pile] = reach_below(rules, ranks, child.arranged[pile])
    while True:  # each hop puts one more pair of piles in the order of their goals
        source = target = -1
        for pile in range(PILES):
            if goal[pile] >= level[pile]:
                continue
            for other in range(PILES):
                is_legal = now.top[other] == above(rules, now.top[pile], -1)
                if is_legal and goal[other] > goal[pile] and (source < 0 or goal[other] > goal[target]):
                    source = pile
                    target = other
        if source < 0:
            moves[count] = action_of(child.source, child.target)
            return count + 1
        move_card(rules, record, now, source, target)
        level[source] -= 1
        level[target] += 1
        moves[count] = action_of(source, target)
        count += 1
