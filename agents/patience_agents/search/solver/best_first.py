"""The search for wins: cyclic best-first search. It may prune unsoundly, since a win is checked by replaying it.

There is a heap of positions for each stage of the game. Each sweep opens the best positions of every stage, from the
first to the last. With one from each, the search soon gets deep, and yet no early mistake can hold it up for long.
With many, it is a beam: a stage is searched well before the next one starts from the best that it led to.
"""

import numpy as np

from patience_agents.search.pruning import Claims
from patience_agents.search.solver.merit import MAX_STAGES, merit_of_move, stage_for
from patience_agents.search.solver.strategies import GAPS_TO_FILL, Strategy
from patience_agents.search.solver.tree import Progress, Tree, expand, plant
from patience_gym.lowlevel import (
    EXACT,
    NONE,
    CompiledRules,
    Record,
    bits,
    clear_keys,
    compiled,
    inlined,
    key_words,
    signed,
    stock_size,
)

EMPTY = -1  # as a heap


@compiled
def look_for_win(
    rules: CompiledRules,
    whole: Tree,
    progress: Progress,
    claims: Claims,
    looseness: int,
    record: Record,
    strategy: Strategy,
) -> bool:
    """Look at as many positions as the strategy says. Return whether any were left unopened."""
    size = min(strategy.size, len(whole.records))
    weights = strategy.weights[:]
    words = key_words(record)
    tree = Tree(whole.records[:size], whole.nodes, whole.visited[: (2 * size + rules.END) * words])
    nodes = tree.nodes
    clear_keys(tree.visited, words)
    plant(rules, tree, progress, claims, looseness, record)
    nodes[0].left = nodes[0].right = EMPTY
    nodes[0].merit = 0
    heaps = bits.scratch(MAX_STAGES, np.int64)
    for stage in range(MAX_STAGES):
        heaps[stage] = EMPTY
    stage = last_stage = stage_for(rules, strategy, record)
    heaps[stage] = 0

    deals_left = stock_size(record) // (rules.TABLEAU if rules.DEALS_IN_ORDER else 1)
    stay = size // (deals_left + 1) if strategy.is_beam else 0  # the positions that a stage adds in each sweep
    end = first_child = end_on_arrival = waiting = 1
    while waiting and not progress.won and progress.nodes > 0:
        best = heaps[stage]
        if best != EMPTY:
            heaps[stage] = _merge(nodes, signed(nodes[best].left), signed(nodes[best].right))
            # A search with one stage mostly goes straight on. It tests for a hopeless position only when it turns back.
            goes_straight_on = last_stage == 0 and best >= first_child
            in_use = _without_hopeless(claims) if goes_straight_on else claims
            first_child = end
            keeps_score = looseness != EXACT and _keeps_score(rules, strategy, tree.records[best])
            end = expand(rules, tree, progress, in_use, looseness, keeps_score, best, end)
            if end < 0:
                return True
            waiting += end - first_child - 1
            for child in range(first_child, end):
                node = nodes[child]
                node.merit = nodes[best].merit + merit_of_move(rules, progress.takes[:], weights, tree, best, child)
                child_stage = stage_for(rules, strategy, tree.records[child])
                node.left = node.right = EMPTY
                heaps[child_stage] = _merge(nodes, heaps[child_stage], child)
                last_stage = max(last_stage, child_stage)
        if best == EMPTY or end - end_on_arrival >= stay:
            stage = stage + 1 if stage < last_stage else 0
            end_on_arrival = end
    return waiting > 0


@inlined
def _without_hopeless(claims: Claims) -> Claims:
    return Claims(claims.safe, claims.needless, 0, 0, claims.any_parent, claims.any_turn)


@inlined
def _keeps_score(rules: CompiledRules, strategy: Strategy, record: Record) -> bool:
    """A beam breaks up no run, since the ways to do so would crowd out all else. But a gap may have to be filled."""
    if strategy.weights[GAPS_TO_FILL] and stock_size(record):
        for pile in range(rules.TABLEAU):
            if record.top[pile] == NONE:
                return False
    return strategy.is_beam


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
