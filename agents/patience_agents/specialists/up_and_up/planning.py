"""Up and Up's `Planning`. A choice is a progress move or, with nothing hidden, the best line of a beam search."""

from typing import NamedTuple

import numpy as np

from patience_agents.search.outcomes import OUTCOMES
from patience_agents.specialists.evaluator import MAX_PLAN, Evaluator, known_outcomes, predict_outcomes, value_of
from patience_agents.specialists.pattern_counts import clear
from patience_agents.specialists.up_and_up import StackingRules
from patience_agents.specialists.up_and_up.block_features import BLOCKS_SIZE, describe_blocks
from patience_agents.specialists.up_and_up.features import OPEN_SIZE, describe_layout, layout_size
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
MAX_LINE = PACK + 1  # Each card makes progress at most once.
SEEN_PER_LINE = 32
RANKS = 13


class LayoutBeam(NamedTuple):
    """The layouts of a beam search. A search of one turn is a beam with one layer."""

    children: np.ndarray  # of the layout being expanded; after a search, its choices
    layers: np.ndarray  # by the progress moves made, and then by the place in the beam
    values: np.ndarray  # of each layout in the layer being filled
    seen: np.ndarray  # hashes of the layouts that have been tried for that layer
    depth: np.ndarray  # holds the number of progress moves in a choice


def turn_size(rules: StackingRules, detailed: bool) -> int:
    if detailed and wraps(rules):
        return layout_size(rules) + BLOCKS_SIZE
    return layout_size(rules)


def new_workspace(evaluator: Evaluator) -> LayoutBeam:
    width = max(evaluator.beam, 1)
    return LayoutBeam(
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
    space: LayoutBeam,
    index: int,
    features: np.ndarray,
    chances: np.ndarray,
) -> tuple[float, bool]:
    layout = space.children[index]
    perfect = rules.perfect_score(record)
    is_won = layout.score == perfect
    describe_layout(rules, record, layout, perfect, features)
    if is_won:
        known_outcomes(evaluator, 0, chances)
    else:
        if wraps(rules) and evaluator.detailed:
            describe_blocks(rules, record, layout, features[layout_size(rules) :])
        predict_outcomes(evaluator, features, chances)
    return value_of(evaluator, chances), is_won


@compiled
def _list_new_children(rules: StackingRules, record: Record, space: LayoutBeam, depth: int, parent: int) -> int:
    """List those children of a layout that no earlier layout of its layer had, and return how many."""
    if parent == 0:
        clear(space.seen)
    key = bits.scratch(KEY_WORDS, np.uint64)
    kept = 0
    for index in range(list_children(rules, record, space.layers[depth, parent], space.children)):
        hashed = write_key(rules, space.children[index], key)
        slot = hashed % np.uint64(len(space.seen))
        if space.seen[slot] != hashed:
            space.seen[slot] = hashed
            space.children[kept] = space.children[index]
            space.children[kept].parent = parent
            kept += 1
    return kept


@inlined
def _fill_next_layer(
    rules: StackingRules, evaluator: Evaluator, record: Record, space: LayoutBeam, depth: int, size: int
) -> int:
    """Fill the next layer with the best children of the `size` layouts in this one, and return its size."""
    features = bits.scratch(OPEN_SIZE, np.float32)
    chances = bits.scratch(OUTCOMES, np.float32)
    values = space.values
    kept = worst = 0
    for parent in range(size):
        for index in range(_list_new_children(rules, record, space, depth, parent)):
            value, _ = evaluate_choice(rules, evaluator, record, space, index, features, chances)
            if kept < len(values):
                worst = kept
                kept += 1
            elif value <= values[worst]:
                continue
            space.layers[depth + 1, worst] = space.children[index]
            values[worst] = value
            for place in range(kept):
                if values[place] < values[worst]:
                    worst = place
    return kept


@compiled
def list_choices(rules: StackingRules, evaluator: Evaluator, record: Record, space: LayoutBeam) -> int:
    read_layout(rules, record, space.layers[0, 0])
    if wraps(rules) or not evaluator.beam:
        space.depth[0] = 1
        return _list_new_children(rules, record, space, 0, 0)

    # Scores never fall, so the line that first reaches the best score need not be followed to its end.
    best = 0
    best_score = -1
    size = 1
    for depth in range(PACK):
        size = _fill_next_layer(rules, evaluator, record, space, depth, size)
        for place in range(size):
            score = space.layers[depth + 1, place].score
            if score > best_score:
                space.depth[0] = depth + 1
                best = place
                best_score = score
        if size == 0 or best_score == rules.perfect_score(record):
            break
    space.children[0] = space.layers[space.depth[0], best]
    return 1


@compiled
def list_move(rules: StackingRules, evaluator: Evaluator, record: Record, space: LayoutBeam, move: int) -> bool:
    if is_idle(rules, record, move) or (evaluator.beam and not wraps(rules)):
        return False
    source, target = read_move(move)
    read_layout(rules, record, space.children[0])
    move_card(rules, record, space.children[0], source, target)
    return True


@compiled
def write_choice(rules: StackingRules, record: Record, space: LayoutBeam, index: int, moves: np.ndarray) -> int:
    length = space.depth[0]
    line = bits.scratch(MAX_LINE, LAYOUT)
    line[length] = space.children[index]
    for depth in range(length - 1, -1, -1):
        line[depth] = space.layers[depth, line[depth + 1].parent]
    count = 0
    for depth in range(length):
        if count + MAX_TURN <= MAX_PLAN:
            count += write_moves(rules, record, line[depth], line[depth + 1], moves[count:])
    return count


@inlined
def count_determinizations(rules: StackingRules, record: Record) -> int:
    """Every progress move takes the stock's face-up card, and a determinization is the rank of the next."""
    return RANKS if stock_size(record) > 1 else 0


@inlined
def write_determinization(rules: StackingRules, record: Record, determinization: int) -> int:
    unseen = 0
    for card in range(4 * determinization, 4 * determinization + 4):
        if record.under[card] == UNSEEN and card != next_in_stock(record):
            record.deck[record.dealt + 1] = card
            unseen += 1
    return unseen
