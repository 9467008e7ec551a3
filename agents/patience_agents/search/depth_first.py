"""The search that proves: depth first, through every position that the claims leave. It can be paused.

A move that scores or draws goes a frame deeper. Within a frame, the positions that other moves reach are taken
breadth first, so that a line never wanders through them and stays far inside the step limit.
"""

from typing import NamedTuple

import numpy as np

from patience_agents.search.expansion import Tree, expand, plant
from patience_agents.search.pruning import Claims
from patience_agents.search.visited import clear
from patience_gym.lowlevel import MAX_MOVES, CompiledRules, Record, compiled, extended_as, inlined, stage_of

FIRST_TABLE_SIZE, GROWTH = 1 << 12, 16  # a small table is quicker to clear and to read
SCORED, IDLE, DREW, START = range(4)  # how a position was reached, in the order in which they are tried
CURSOR = np.dtype(
    [
        *(("depth", np.int64), ("end", np.int64)),  # of the frames, and of their positions
        *(("size", np.int64), ("room", np.int64)),  # of the hash table
        ("cut", np.bool_),  # some line was given up, for its length or for lack of room
    ],
    align=True,
)


class Stack(NamedTuple):
    tree: Tree  # the positions of every open frame
    frames: np.ndarray  # for each, where to look next for each kind of position; and where it starts
    cursor: np.ndarray


@compiled
def begin(rules: CompiledRules, stack: Stack, claims: Claims, record: Record, size: int) -> None:
    cursor, tree = stack.cursor[0], _with_table_of(stack.tree, size)
    cursor.depth, cursor.end, cursor.size, cursor.room, cursor.cut = 0, 1, size, clear(tree.visited), False
    plant(rules, tree, claims, 0, record)
    for index in range(START + 1):
        stack.frames[0, index] = 0


@compiled
def go_on(rules: CompiledRules, stack: Stack, claims: Claims, record: Record, until: int) -> bool:
    """Search until there is a win, or the budget is down to `until`. Return whether there is more to search."""
    progress, cursor, frames = stack.tree.progress[0], stack.cursor[0], stack.frames
    tree = _with_table_of(stack.tree, cursor.size)
    links = tree.links
    while cursor.depth >= 0 and not progress.won and progress.nodes > until:
        node = _next_in_frame(links, frames[cursor.depth], cursor.end)
        if node < 0:
            cursor.depth, cursor.end = cursor.depth - 1, frames[cursor.depth, START]
            continue
        if links[node].kind != IDLE:
            cursor.depth += 1
            for index in range(START + 1):
                frames[cursor.depth, index] = cursor.end
        end = expand(rules, tree, claims, 0, node, cursor.end)
        for child in range(cursor.end, end):
            link, after = links[child], tree.records[child]
            link.kind = _kind_of(rules, tree.records[node], after, link.move, links[node].peak)
            link.peak = max(links[node].peak, after.score)
        cursor.cut |= end < 0
        cursor.room, cursor.end = cursor.room - max(end - cursor.end, 0), max(end, cursor.end)
        if cursor.room < min(rules.END, MAX_MOVES) and not progress.won:
            if cursor.size == len(stack.tree.visited):
                cursor.room = clear(tree.visited)  # what is forgotten may be searched again, and nothing is missed
            else:
                begin(rules, stack, claims, record, min(cursor.size * GROWTH, len(stack.tree.visited)))
                tree = _with_table_of(stack.tree, cursor.size)
    return cursor.depth >= 0


@inlined
def _with_table_of(tree: Tree, size: int) -> Tree:
    return Tree(tree.records, tree.links, tree.visited[:size], tree.takes, tree.progress, tree.line)


@inlined
def _next_in_frame(links: np.ndarray, frame: np.ndarray, end: int) -> int:
    for kind in (SCORED, IDLE):
        while frame[kind] < end:
            frame[kind] += 1
            if links[frame[kind] - 1].kind == kind:
                return frame[kind] - 1
    while frame[DREW] < end:  # last first: those come after the most preparation
        node = end - 1 - (frame[DREW] - frame[START])
        frame[DREW] += 1
        if links[node].kind == DREW:
            return node
    return -1


def _extended_kind_of(rules: CompiledRules, before: Record, after: Record, move: int, peak: int) -> int:
    """To score a card that was taken back is idle, and to turn one up is as good as to score."""
    if stage_of(rules, after) == stage_of(rules, before):
        return SCORED if after.score > peak else IDLE
    return SCORED if after.score > peak or rules.CARDS[move] >= 0 or after.resigned[0] else DREW


@extended_as(_extended_kind_of)
def _kind_of(rules: CompiledRules, before: Record, after: Record, move: int, peak: int) -> int:
    return SCORED if after.score > before.score else IDLE if after.dealt == before.dealt else DREW
