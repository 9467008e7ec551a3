"""Up and Up planning: the best progress move by the network or, with nothing hidden, a beam search by it."""

from typing import NamedTuple

import numpy as np

from patience_agents.tactics.outcomes import MAX_PLAN, OUTCOMES, Judge, known_outcomes, predict_outcomes, worth_of
from patience_agents.tactics.up_and_up import StackingRules
from patience_agents.tactics.up_and_up.features import describe_layout
from patience_agents.tactics.up_and_up.features import turn_size as turn_size
from patience_agents.tactics.up_and_up.layouts import LAYOUT, Layout, read_layout, wraps
from patience_agents.tactics.up_and_up.progress import KEY_WORDS, MAX_CHILDREN, list_children, write_key, write_moves
from patience_gym.cards import PACK
from patience_gym.jit import bits
from patience_gym.jit.compiler import compiled, inlined
from patience_gym.rules.record import Record

MAX_TURN = 46  # the most hops that can sort ten piles, and the progress move
MAX_LINE = PACK + 1  # each card makes progress at most once
SEEN_PER_LINE = 32


class Workspace(NamedTuple):
    children: np.ndarray
    layers: np.ndarray  # [progress moves made, place in the beam]
    worth: np.ndarray  # of each layout in the layer being filled
    seen: np.ndarray  # hashes of layouts already judged


def new_workspace(judge: Judge) -> Workspace:
    width = max(judge.beam, 1)
    return Workspace(
        np.zeros(MAX_CHILDREN, LAYOUT),
        np.zeros((MAX_LINE, width), LAYOUT),
        np.zeros(width),
        np.zeros(width * SEEN_PER_LINE, np.uint64),
    )


@inlined
def _judge(
    rules: StackingRules, judge: Judge, table: Record, layout: Layout, features: np.ndarray, chances: np.ndarray
) -> float:
    perfect = rules.perfect_score(table)
    describe_layout(rules, table, layout, perfect, features)
    if layout.score == perfect:
        known_outcomes(judge, 0, chances)
    else:
        predict_outcomes(judge, features, chances)
    return worth_of(judge, chances)


@compiled
def _extend(
    rules: StackingRules, judge: Judge, table: Record, space: Workspace, depth: int, size: int, features: np.ndarray
) -> int:
    """Fill the next layer with the best children of this one, and return its size."""
    key, chances = bits.scratch(KEY_WORDS, np.int64), bits.scratch(OUTCOMES, np.float32)
    for index in range(len(space.seen)):
        space.seen[index] = 0
    kept = worst = 0
    for parent in range(size):
        for index in range(list_children(rules, table, space.layers[depth, parent], space.children)):
            child = space.children[index]
            mixed = write_key(rules, child, key)
            slot = mixed % np.uint64(len(space.seen))
            if space.seen[slot] == mixed:
                continue
            space.seen[slot], child.parent = mixed, parent
            worth = _judge(rules, judge, table, child, features, chances)
            if kept < len(space.worth):
                worst, kept = kept, kept + 1
            elif worth <= space.worth[worst]:
                continue
            space.layers[depth + 1, worst], space.worth[worst] = child, worth
            for place in range(kept):
                if space.worth[place] < space.worth[worst]:
                    worst = place
    return kept


@compiled
def plan(
    rules: StackingRules,
    judge: Judge,
    table: Record,
    space: Workspace,
    moves: np.ndarray,
    features: np.ndarray,
    chances: np.ndarray,
) -> tuple[int, bool]:
    """Write the moves of the best line, and the features and chances of the position that it leads to.

    Returns the number of moves, and whether the chances are exact.
    """
    read_layout(rules, table, space.layers[0, 0])
    best_depth, best, best_score, size = 0, 0, -1, 1
    for depth in range(PACK if judge.beam and not wraps(rules) else 1):
        size = _extend(rules, judge, table, space, depth, size, features)
        for place in range(size):  # scores never fall, so the best line need not be followed to its end
            if space.layers[depth + 1, place].score > best_score:
                best_depth, best, best_score = depth + 1, place, space.layers[depth + 1, place].score
        if size == 0 or best_score == rules.perfect_score(table):
            break
    _judge(rules, judge, table, space.layers[best_depth, best], features, chances)

    line, count = bits.scratch(MAX_LINE, np.int64), 0
    for depth in range(best_depth, -1, -1):
        line[depth], best = best, space.layers[depth, best].parent
    for depth in range(best_depth):
        if count + MAX_TURN <= MAX_PLAN:
            layout, child = space.layers[depth, line[depth]], space.layers[depth + 1, line[depth + 1]]
            count += write_moves(rules, table, layout, child, moves[count:])
    return count, False
