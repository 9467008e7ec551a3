"""The search for a proof: depth first, through every position that the claims leave. It can be paused.

A move that scores or draws opens a new frame. The positions that idle moves reach stay in their frame, where they are
taken breadth first. So a line never wanders through them, and stays far inside the step limit.
"""

from typing import Any, TypeAlias

import numpy as np

from patience_agents.search.pruning import Claims
from patience_agents.search.solver.tree import Progress, Tree, expand, plant
from patience_gym.lowlevel import (
    EXACT,
    LONGEST_STEP_LIMIT,
    CompiledRules,
    Record,
    clear_keys,
    compiled,
    has_resigned,
    inlined,
    key_words,
    stage_of,
)

# A small hash set is quicker to clear and to read. Each time that it fills, the search starts again with a larger one.
FIRST_SET_SIZE = 4096  # keys
GROWTH = 16

# The kinds of move that lead to a position, in the order in which such positions are opened.
SCORED, IDLE, DREW = range(3)
START = 3

STACK = np.dtype(
    [
        # For each frame and each kind, the index at which to look for the next position; and the frame's START.
        ("frames", np.int32, (LONGEST_STEP_LIMIT + 2, START + 1)),
        ("depth", np.int64),  # the current frame, or -1 once all is searched
        ("end", np.int64),  # the index after its last position
        ("set_size", np.int64),  # the words of `visited` that are in use
        ("room", np.int64),  # for more keys in them
        ("is_cut", np.bool_),  # some line was given up, for its length or for lack of memory
    ],
    align=True,
)
Stack: TypeAlias = Any


@compiled
def begin_proof(
    rules: CompiledRules, whole: Tree, stack: Stack, progress: Progress, claims: Claims, record: Record, set_size: int
) -> None:
    """Start the search at a position."""
    tree = Tree(whole.records, whole.nodes, whole.visited[: set_size * key_words(record)])
    stack.depth = 0
    stack.end = 1
    stack.set_size = len(tree.visited)
    stack.room = clear_keys(tree.visited, key_words(record))
    stack.is_cut = False
    for column in range(START + 1):
        stack.frames[0, column] = 0
    plant(rules, tree, progress, claims, EXACT, record)


@compiled
def continue_proof(
    rules: CompiledRules, whole: Tree, stack: Stack, progress: Progress, claims: Claims, record: Record, until: int
) -> bool:
    """Search until there is a win, or the budget is down to `until`. Return whether the game is proved lost."""
    nodes = whole.nodes
    while stack.depth >= 0 and not progress.won and progress.nodes > until:
        parent = _next_in_frame(nodes, stack.frames[stack.depth], stack.end)
        if parent < 0:
            stack.end = stack.frames[stack.depth, START]
            stack.depth -= 1
            continue
        if nodes[parent].kind != IDLE:
            stack.depth += 1
            for column in range(START + 1):
                stack.frames[stack.depth, column] = stack.end

        tree = Tree(whole.records, nodes, whole.visited[: stack.set_size])
        end = expand(rules, tree, progress, claims, EXACT, False, parent, stack.end)
        if end < 0:
            stack.is_cut = True
            continue
        _note_kinds(rules, tree, parent, stack.end, end)
        stack.room -= end - stack.end
        stack.end = end

        if stack.room < rules.END and not progress.won:
            if stack.set_size < len(whole.visited):
                begin_proof(rules, whole, stack, progress, claims, record, stack.set_size // key_words(record) * GROWTH)
            else:  # What is forgotten may be searched again, but nothing is missed.
                stack.room = clear_keys(tree.visited, key_words(record))
    return stack.depth < 0 and not (progress.won or stack.is_cut)


@inlined
def _next_in_frame(nodes: np.ndarray, frame: np.ndarray, end: int) -> int:
    """The index of the next position to open, or -1."""
    for kind in range(DREW):
        while frame[kind] < end:
            node = frame[kind]
            frame[kind] += 1
            if nodes[node].kind == kind:
                return node
    while frame[DREW] < end:  # These go last first, since the last ones come after the most preparation.
        node = end - 1 - (frame[DREW] - frame[START])
        frame[DREW] += 1
        if nodes[node].kind == DREW:
            return node
    return -1


@inlined
def _note_kinds(rules: CompiledRules, tree: Tree, parent: int, first: int, end: int) -> None:
    """It is idle to score a card that was taken back. Other progress counts as scoring, unless it only draws."""
    peak = tree.nodes[parent].peak
    stage = stage_of(rules, tree.records[parent])
    for child in range(first, end):
        node = tree.nodes[child]
        record = tree.records[child]
        node.peak = peak
        if record.score > peak:
            node.kind = SCORED
            node.peak = record.score
        elif stage_of(rules, record) == stage:
            node.kind = IDLE
        elif rules.CARDS[node.move] >= 0 or has_resigned(record):
            node.kind = SCORED
        else:
            node.kind = DREW
