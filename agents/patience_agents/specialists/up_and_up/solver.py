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
from patience_gym.games.fast.building import PILES
from patience_gym.games.fast.up_and_up import in_order
from patience_gym.lowlevel import NONE, PACK, Record, bits, compiled, inlined, rank

FIRST_MEMO_SIZE = 1 << 10
MAX_LINE = 2 * PACK  # a card makes progress at most once from the stock and once from a pile

# The best line so far, and what is left of the budget.
PROGRESS = np.dtype([(name, np.int64) for name in ("score", "length", "nodes")])


class Workspace(NamedTuple):
    visited: np.ndarray  # a hash table of whole keys, so that no two layouts are ever confused
    layouts: np.ndarray  # the line being searched, and every sibling along it
    pending: np.ndarray  # a stack of indices of layouts still to be searched, with their promise


def new_workspace(rules: StackingRules, memory: int) -> Workspace:
    size = max(1 << (memory // (8 * KEY_WORDS)).bit_length() - 1, FIRST_MEMO_SIZE)
    room = MAX_LINE * MAX_CHILDREN
    return Workspace(np.zeros((size, KEY_WORDS), np.int64), np.zeros(room, LAYOUT), np.zeros(room, np.int64))


@compiled
def solve(
    rules: StackingRules, record: Record, space: Workspace, nodes: int, wins_only: bool, moves: np.ndarray
) -> tuple[int, int]:
    """Write the best line found. Return its length, and a score that no line can beat."""
    progress, size = bits.scratch(1, PROGRESS)[0], FIRST_MEMO_SIZE
    progress.length, progress.nodes = 0, nodes
    progress.score = max(record.score, rules.perfect_score(record) - 1 if wins_only else 0)  # the score to beat
    read_layout(rules, record, space.layouts[0])
    while not _search(rules, record, space, space.visited[:size], progress, moves):
        if progress.nodes <= 0 or size == len(space.visited):
            return progress.length, _ceiling(rules, record, space.layouts[0])
        size = min(size * 8, len(space.visited))  # a small table is quicker to clear and to read
    return progress.length, progress.score


@compiled
def _search(
    rules: StackingRules, record: Record, space: Workspace, visited: np.ndarray, progress: Any, moves: np.ndarray
) -> bool:
    """Improve on `progress`. Return False if the nodes or the table ran out before the search ended."""
    for slot in range(len(visited)):
        visited[slot, KEY_WORDS - 1] = 0
    layouts, pending, room = space.layouts, space.pending, len(visited) * 3 // 4
    pending[0], waiting, layouts[0].free = 0, 1, 1
    ceiling = _ceiling(rules, record, layouts[0])
    while waiting:
        waiting -= 1
        parent = pending[waiting] & 0xFFFFFFFF
        if layouts[parent].score > progress.score:
            progress.score, progress.length = layouts[parent].score, _write_line(rules, record, layouts, parent, moves)
        if progress.score >= ceiling:
            return True
        if not wraps(rules) and _ceiling(rules, record, layouts[parent]) <= progress.score:
            continue
        first, siblings = layouts[parent].free, waiting
        end = first + list_children(rules, record, layouts[parent], layouts[first:])
        progress.nodes -= end - first
        if progress.nodes < 0 or room < end - first:
            return False
        for index in range(first, end):
            if _is_new(rules, layouts[index], visited):
                layouts[index].parent, layouts[index].free = parent, end
                entry, place = _promise(rules, layouts[index]) << 32 | index, waiting
                while place > siblings and pending[place - 1] > entry:  # the most promising goes on top
                    pending[place], place = pending[place - 1], place - 1
                pending[place], waiting, room = entry, waiting + 1, room - 1
    return True


@inlined
def _is_new(rules: StackingRules, layout: Layout, visited: np.ndarray) -> bool:
    key = bits.scratch(KEY_WORDS, np.int64)
    slot = np.int64(write_key(rules, layout, key)) & len(visited) - 1
    while visited[slot, KEY_WORDS - 1]:
        differs = 0
        for word in range(KEY_WORDS):
            differs |= visited[slot, word] ^ key[word]
        if not differs:
            return False
        slot = slot + 1 & len(visited) - 1
    for word in range(KEY_WORDS):
        visited[slot, word] = key[word]
    return True


@inlined
def _promise(rules: StackingRules, layout: Layout) -> int:
    """Only the order of the search: piles kept and ranks showing are what keep a game alive."""
    promise = 8 * bits.count(ranks_showing(layout))
    for pile in range(PILES):
        promise += layout.length[pile] == 1 if wraps(rules) else 16 * (layout.top[pile] != EMPTY)
    return promise + (0 if wraps(rules) else 4 * layout.score)


@compiled
def _ceiling(rules: StackingRules, record: Record, layout: Layout) -> int:
    """The score if a rank that has once shown stayed available for ever, which no real line can beat.

    A card is put in order only by moving it, and that needs every card above it, and then the card
    itself, to find its predecessor on top of some pile.
    """
    if wraps(rules):
        return rules.perfect_score(record)
    ranks, score, known = ranks_showing(layout), layout.score, -1
    next_card, undug = bits.scratch(PILES, np.int64), (1 << PILES) - 1
    while ranks != known:
        known = ranks
        for pile in range(PILES):
            if undug >> pile & 1:
                start = lowest_in_run(rules, layout, pile)
                needed = (1 << layout.top[pile]) - (1 << start - 1) if start else -1
                if layout.rest[pile] == NONE or needed & ~ranks:
                    continue
                undug, score = undug ^ 1 << pile, score + is_misplaced(rules, layout, pile)
                next_card[pile] = layout.rest[pile]
            card = next_card[pile]
            while card != NONE:
                ranks |= 1 << rank(card)
                if not ranks >> rules.NEEDS[card] & 1:
                    break
                score, card = score + (not in_order(record, card)), record.under[card]
            next_card[pile] = card
    return score


@inlined
def _write_line(rules: StackingRules, record: Record, layouts: np.ndarray, last: int, moves: np.ndarray) -> int:
    line, depth, length = bits.scratch(MAX_LINE, np.int64), 0, 0
    while last:
        line[depth], depth, last = last, depth + 1, layouts[last].parent
    for step in range(depth - 1, -1, -1):
        child = layouts[line[step]]
        length += write_moves(rules, record, layouts[child.parent], child, moves[length:])
    return length
