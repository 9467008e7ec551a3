"""Up and Up planning: every progress move or, with nothing hidden, the best line of a beam search by the network."""

from typing import NamedTuple

import numpy as np

from patience_agents.search.network import MAX_WIDTH
from patience_agents.search.outcomes import OUTCOMES
from patience_agents.specialists.evaluator import MAX_PLAN, Evaluator, known_outcomes, predict_outcomes, value_of
from patience_agents.specialists.up_and_up import StackingRules
from patience_agents.specialists.up_and_up.details import DETAILS_SIZE, describe_details
from patience_agents.specialists.up_and_up.features import describe_layout, layout_size
from patience_agents.specialists.up_and_up.layouts import LAYOUT, move_card, read_layout, read_move, wraps
from patience_agents.specialists.up_and_up.moves import is_idle
from patience_agents.specialists.up_and_up.progress import (
    KEY_WORDS,
    MAX_CHILDREN,
    list_children,
    write_key,
    write_moves,
)
from patience_gym.lowlevel import PACK, UNSEEN, Record, bits, compiled, inlined, next_in_stock, stock_size

MAX_TURN = 46  # the most hops that can sort ten piles, and the progress move
MAX_LINE = PACK + 1  # each card makes progress at most once
SEEN_PER_LINE = 32
RANKS = 13


class Workspace(NamedTuple):
    children: np.ndarray  # the choices come first
    layers: np.ndarray  # [progress moves made, place in the beam]
    value: np.ndarray  # of each layout in the layer being filled
    seen: np.ndarray  # hashes of layouts already evaluated
    depth: np.ndarray  # the progress moves in a choice


def turn_size(rules: StackingRules, detailed: bool) -> int:
    return layout_size(rules) + DETAILS_SIZE * (detailed and wraps(rules))


def new_workspace(evaluator: Evaluator) -> Workspace:
    width = max(evaluator.beam, 1)
    return Workspace(
        np.zeros(MAX_CHILDREN, LAYOUT),
        np.zeros((MAX_LINE, width), LAYOUT),
        np.zeros(width),
        np.zeros(width * SEEN_PER_LINE, np.uint64),
        np.zeros(1, np.int64),
    )


@compiled
def evaluate_choice(
    rules: StackingRules,
    evaluator: Evaluator,
    record: Record,
    space: Workspace,
    index: int,
    features: np.ndarray,
    chances: np.ndarray,
) -> tuple[float, bool]:
    layout, perfect = space.children[index], rules.perfect_score(record)
    describe_layout(rules, record, layout, perfect, features)
    if layout.score == perfect:
        known_outcomes(evaluator, 0, chances)
    else:
        if wraps(rules) and evaluator.detailed:
            describe_details(rules, record, layout, features[layout_size(rules) :])
        predict_outcomes(evaluator, features, chances)
    return value_of(evaluator, chances), layout.score == perfect


@compiled
def _list_new(rules: StackingRules, record: Record, space: Workspace, depth: int, parent: int) -> int:
    """List those children of a layout that are not among the `seen`, and return how many."""
    key, kept = bits.scratch(KEY_WORDS, np.uint64), 0
    for index in range(len(space.seen) if parent == 0 else 0):
        space.seen[index] = 0
    for index in range(list_children(rules, record, space.layers[depth, parent], space.children)):
        mixed = write_key(rules, space.children[index], key)
        slot = mixed % np.uint64(len(space.seen))
        if space.seen[slot] != mixed:
            space.seen[slot], space.children[kept] = mixed, space.children[index]
            space.children[kept].parent = parent
            kept += 1
    return kept


@inlined
def _extend(rules: StackingRules, evaluator: Evaluator, record: Record, space: Workspace, depth: int, size: int) -> int:
    """Fill the next layer with the best children of this one, and return its size."""
    features, chances = bits.scratch(MAX_WIDTH, np.float32)[: layout_size(rules)], bits.scratch(OUTCOMES, np.float32)
    kept = worst = 0
    for parent in range(size):
        for index in range(_list_new(rules, record, space, depth, parent)):
            value = evaluate_choice(rules, evaluator, record, space, index, features, chances)[0]
            if kept < len(space.value):
                worst, kept = kept, kept + 1
            elif value <= space.value[worst]:
                continue
            space.layers[depth + 1, worst], space.value[worst] = space.children[index], value
            for place in range(kept):
                if space.value[place] < space.value[worst]:
                    worst = place
    return kept


@compiled
def list_choices(rules: StackingRules, evaluator: Evaluator, record: Record, space: Workspace) -> int:
    read_layout(rules, record, space.layers[0, 0])
    if wraps(rules) or not evaluator.beam:
        space.depth[0] = 1
        return _list_new(rules, record, space, 0, 0)
    best, best_score, size = 0, -1, 1
    for depth in range(PACK):
        size = _extend(rules, evaluator, record, space, depth, size)
        for place in range(size):  # scores never fall, so the best line need not be followed to its end
            if space.layers[depth + 1, place].score > best_score:
                space.depth[0], best, best_score = depth + 1, place, space.layers[depth + 1, place].score
        if size == 0 or best_score == rules.perfect_score(record):
            break
    space.children[0] = space.layers[space.depth[0], best]
    return 1


@compiled
def list_move(rules: StackingRules, evaluator: Evaluator, record: Record, space: Workspace, move: int) -> bool:
    if is_idle(rules, record, move) or (evaluator.beam and not wraps(rules)):
        return False
    source, target = read_move(move)
    read_layout(rules, record, space.children[0])
    move_card(rules, record, space.children[0], source, target)
    return True


@compiled
def write_choice(rules: StackingRules, record: Record, space: Workspace, index: int, moves: np.ndarray) -> int:
    line, count = bits.scratch(MAX_LINE, LAYOUT), 0
    line[space.depth[0]] = space.children[index]
    for depth in range(space.depth[0] - 1, -1, -1):
        line[depth] = space.layers[depth, line[depth + 1].parent]
    for depth in range(space.depth[0]):
        if count + MAX_TURN <= MAX_PLAN:
            count += write_moves(rules, record, line[depth], line[depth + 1], moves[count:])
    return count


@inlined
def count_determinizations(rules: StackingRules, record: Record) -> int:
    """Every progress move takes the face-up card, and a determinization is the rank of the next."""
    return RANKS if stock_size(record) > 1 else 0


@inlined
def write_determinization(rules: StackingRules, record: Record, determinization: int) -> int:
    unseen = 0
    for card in range(4 * determinization, 4 * determinization + 4):
        if record.under[card] == UNSEEN and card != next_in_stock(record):
            record.deck[record.dealt + 1], unseen = card, unseen + 1
    return unseen
