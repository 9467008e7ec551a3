"""The search for wins: cyclic best-first search. It may prune unsoundly, since a win is checked by replaying it.

There is a heap of positions for each stage of the game. Each sweep opens the best position of every stage, from the
first to the last. So the search soon gets deep, and yet no early mistake can hold it up for long.
"""

import numpy as np

from patience_agents.search.pruning import Claims
from patience_agents.search.solver.merit import MAX_STAGES, measure
from patience_agents.search.solver.tree import Progress, Tree, expand, plant
from patience_gym.lowlevel import CompiledRules, Record, bits, clear_keys, compiled, inlined, key_words, signed

EMPTY = -1  # as a heap


@compiled
def look_for_win(
    rules: CompiledRules,
    whole: Tree,
    progress: Progress,
    claims: Claims,
    looseness: int,
    record: Record,
    weights: np.ndarray,
    size: int,
) -> bool:
    """Look at up to `size` positions, ranked by `weights`. Return whether any were left unopened."""
    words = key_words(record)
    tree = Tree(whole.records[:size], whole.nodes, whole.visited[: (2 * size + rules.END) * words])
    nodes = tree.nodes
    clear_keys(tree.visited, words)
    plant(rules, tree, progress, claims, looseness, record)
    nodes[0].left = nodes[0].right = EMPTY
    heaps = bits.scratch(MAX_STAGES, np.int64)
    for stage in range(MAX_STAGES):
        heaps[stage] = EMPTY
    heaps[0] = 0

    end = waiting = 1
    stage = last_stage = 0
    while waiting and not progress.won and progress.nodes > 0:
        best = heaps[stage]
        if best != EMPTY:
            heaps[stage] = _merge(nodes, signed(nodes[best].left), signed(nodes[best].right))
            first_child = end
            end = expand(rules, tree, progress, claims, looseness, best, end)
            if end < 0:
                return True
            waiting += end - first_child - 1
            for child in range(first_child, end):
                node = nodes[child]
                child_stage, node.merit = measure(rules, progress.takes[:], weights, tree.records[child], node)
                node.left = node.right = EMPTY
                heaps[child_stage] = _merge(nodes, heaps[child_stage], child)
                last_stage = max(last_stage, child_stage)
        stage = stage + 1 if stage < last_stage else 0
    return waiting > 0


@inlined
def _merge(nodes: np.ndarray, one: int, other: int) -> int:
    """Merge two skew heaps, which have the highest merit on top. Each is given by the index of its top."""
    top = tail = EMPTY
    while one != EMPTY and other != EMPTY:
        if nodes[one].merit <= nodes[other].merit:
            one, other = other, one
        if tail == EMPTY:
            top = one
        else:
            nodes[tail].left = one
        tail = one
        one = nodes[tail].right
        nodes[tail].right = nodes[tail].left
    rest = max(one, other)
    if tail == EMPTY:
        return rest
    nodes[tail].left = rest
    return top
