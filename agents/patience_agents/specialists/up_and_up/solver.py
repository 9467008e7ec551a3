"""The Up and Up solver: a depth-first search over progress moves that visits no layout twice."""

from typing import Any, NamedTuple

import numpy as np

from patience_agents.specialists.up_and_up import StackingRules
from patience_agents.specialists.up_and_up.layouts import (
    EMPTY,
    LAYOUT,
    Layout,
    is_misplaced,
    lowest_in_run,
    ranks_showing,
    read_layout,
    wraps,
)
from patience_agents.specialists.up_and_up.progress import (
    KEY_WORDS,
    MAX_CHILDREN,
    list_children,
    write_key,
    write_moves,
)
from patience_gym.games.fast.ascending import PILES
from patience_gym.games.fast.up_and_up import in_order
from patience_gym.lowlevel import NONE, PACK, Record, add_key, bits, clear_keys, compiled, inlined, rank

# A small hash set is quicker to clear and to read. Each time that it fills, the search starts again with a larger one.
FIRST_SET_SIZE = 1024 * KEY_WORDS
GROWTH = 8
MAX_LINE = 2 * PACK  # a card makes progress at most once from the stock and once from a pile

# The best line so far, and what is left of the budget.
PROGRESS = np.dtype([(name, np.int64) for name in ("score", "length", "nodes")])


class LayoutSearch(NamedTuple):
    """The solver's workspace."""

    visited: np.ndarray  # a hash set of whole keys
    layouts: np.ndarray  # the line being searched, and every sibling along it
    pending: np.ndarray  # a stack of the layouts still to be searched: each one's promise, and then 32 bits of index


def new_workspace(rules: StackingRules, memory: int) -> LayoutSearch:
    """The hash set takes up `memory` bytes."""
    room = MAX_LINE * MAX_CHILDREN
    return LayoutSearch(np.zeros(memory // 8, np.uint64), np.zeros(room, LAYOUT), np.zeros(room, np.int64))


@compiled
def solve(
    rules: StackingRules, record: Record, space: LayoutSearch, nodes: int, wins_only: bool, moves: np.ndarray
) -> tuple[int, int]:
    """Write the best line found. Return its length, and a score that no line can beat."""
    progress = bits.scratch(1, PROGRESS)[0]
    size = FIRST_SET_SIZE
    progress.length = 0
    progress.nodes = nodes
    progress.score = max(record.score, rules.perfect_score(record) - 1 if wins_only else 0)  # the score to beat
    read_layout(rules, record, space.layouts[0])
    while not _search(rules, record, space, space.visited[:size], progress, moves):
        if progress.nodes <= 0 or size >= len(space.visited):
            return progress.length, _ceiling(rules, record, space.layouts[0])
        size *= GROWTH
    return progress.length, progress.score


@compiled
def _search(
    rules: StackingRules, record: Record, space: LayoutSearch, visited: np.ndarray, progress: Any, moves: np.ndarray
) -> bool:
    """Improve on `progress`. Return False if the nodes or the hash set ran out before the search ended."""
    key = bits.scratch(KEY_WORDS, np.uint64)
    layouts = space.layouts
    pending = space.pending
    room = clear_keys(visited, KEY_WORDS)
    pending[0] = 0
    waiting = 1
    layouts[0].free = 1
    ceiling = _ceiling(rules, record, layouts[0])
    while waiting:
        waiting -= 1
        parent = pending[waiting] & 0xFFFFFFFF
        if layouts[parent].score > progress.score:
            progress.score = layouts[parent].score
            progress.length = _write_line(rules, record, layouts, parent, moves)
        if progress.score >= ceiling:
            return True
        if not wraps(rules) and _ceiling(rules, record, layouts[parent]) <= progress.score:
            continue
        first = layouts[parent].free
        siblings = waiting
        end = first + list_children(rules, record, layouts[parent], layouts[first:])
        progress.nodes -= end - first
        if progress.nodes < 0 or room < end - first:
            return False
        for index in range(first, end):
            if add_key(visited, key, write_key(rules, layouts[index], key)):
                layouts[index].parent = parent
                layouts[index].free = end
                entry = _promise(rules, layouts[index]) << 32 | index
                place = waiting
                while place > siblings and pending[place - 1] > entry:  # the most promising goes on top
                    pending[place] = pending[place - 1]
                    place -= 1
                pending[place] = entry
                waiting += 1
                room -= 1
    return True


@inlined
def _promise(rules: StackingRules, layout: Layout) -> int:
    """This decides only the order of the search. Piles kept and ranks showing are what keep a game alive."""
    promise = 8 * bits.count(ranks_showing(layout))
    if wraps(rules):
        for pile in range(PILES):
            promise += layout.length[pile] == 1
        return promise
    for pile in range(PILES):
        promise += 0 if layout.top[pile] == EMPTY else 16
    return promise + 4 * layout.score


@compiled
def _ceiling(rules: StackingRules, record: Record, layout: Layout) -> int:
    """The score if a rank that has once shown stayed available for ever, which no real line can beat.

    A card is put in order only by moving it, and that needs every card above it, and then the card
    itself, to find its predecessor on top of some pile.
    """
    if wraps(rules):
        return rules.perfect_score(record)
    ranks = ranks_showing(layout)
    score = layout.score
    known = -1
    next_card = bits.scratch(PILES, np.int64)
    undug = (1 << PILES) - 1
    while ranks != known:
        known = ranks
        for pile in range(PILES):
            if undug >> pile & 1:
                start = lowest_in_run(rules, layout, pile)
                needed = (1 << layout.top[pile]) - (1 << start - 1) if start else -1
                if layout.rest[pile] == NONE or needed & ~ranks:
                    continue
                undug ^= 1 << pile
                score += is_misplaced(rules, layout, pile)
                next_card[pile] = layout.rest[pile]
            card = next_card[pile]
            while card != NONE:
                ranks |= 1 << rank(card)
                if not ranks >> rules.NEEDS[card] & 1:
                    break
                score += not in_order(record, card)
                card = record.under[card]
            next_card[pile] = card
    return score


@inlined
def _write_line(rules: StackingRules, record: Record, layouts: np.ndarray, last: int, moves: np.ndarray) -> int:
    """Write the moves that lead from the root to `layouts[last]`, and return how many there are."""
    line = bits.scratch(MAX_LINE, np.int64)
    depth = 0
    length = 0
    while last:
        line[depth] = last
        depth += 1
        last = layouts[last].parent
    for step in range(depth - 1, -1, -1):
        child = layouts[line[step]]
        length += write_moves(rules, record, layouts[child.parent], child, moves[length:])
    return length
