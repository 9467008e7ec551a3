"""The search that finds wins: cyclic best-first search, which may prune unsoundly, since a win speaks for itself.

Positions are kept in a heap for each stage of the game. Each sweep opens the best of every stage, from the first to
the last, so it soon gets deep, and yet no early mistake can hold it for long.
"""

import numpy as np

from patience_agents.search.expansion import Tree, expand, plant
from patience_agents.search.merit import MAX_STAGES, measure
from patience_agents.search.pruning import Claims
from patience_agents.search.visited import clear
from patience_gym.lowlevel import CompiledRules, Record, bits, compiled, inlined

EMPTY = -1


@compiled
def look_for_win(
    rules: CompiledRules, whole: Tree, claims: Claims, record: Record, strategy: np.ndarray, size: int, loosened: int
) -> bool:
    """Look at up to `size` positions. Return whether it stopped with more to look at."""
    visited = whole.visited[: 2 * size + rules.END]
    tree = Tree(whole.records[:size], whole.links, visited, whole.takes, whole.progress, whole.line)
    heaps, progress, links = bits.scratch(MAX_STAGES, np.int32), tree.progress[0], tree.links
    clear(visited)
    plant(rules, tree, claims, loosened, record)
    heaps[:], links[0].left, links[0].right = EMPTY, EMPTY, EMPTY
    heaps[0], end, waiting, last, stage = 0, 1, 1, 0, 0
    while waiting and not progress.won and progress.nodes > 0:
        node = heaps[stage]
        if node != EMPTY:
            heaps[stage], waiting, first = _merge(links, links[node].left, links[node].right), waiting - 1, end
            end = expand(rules, tree, claims, loosened, node, end)
            if end < 0:
                return True
            for child in range(first, end):
                link = links[child]
                its_stage, link.merit = measure(rules, tree.takes, strategy, tree.records[child], link)
                link.left = link.right = EMPTY
                heaps[its_stage], last, waiting = (
                    _merge(links, heaps[its_stage], child),
                    max(last, its_stage),
                    waiting + 1,
                )
        stage = stage + 1 if stage < last else 0
    return waiting > 0


@inlined
def _merge(links: np.ndarray, one: int, other: int) -> int:
    """Two skew heaps, with the highest merit on top."""
    top = tail = EMPTY
    while one != EMPTY and other != EMPTY:
        if links[one].merit <= links[other].merit:
            one, other = other, one
        if tail == EMPTY:
            top = one
        else:
            links[tail].left = one
        tail, one = one, links[one].right
        links[tail].right = links[tail].left
    if tail == EMPTY:
        return max(one, other)
    links[tail].left = max(one, other)
    return top
