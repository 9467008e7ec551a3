"""Asking a game which moves of each kind are legal.

Each function fills the kind's part of a mask, in the order of `list_moves`, and returns whether one of the legal
moves is not idle.
"""

from typing import Any

import numpy as np

from patience_gym.jit.compiler import inlined
from patience_gym.rules.moves import LONGEST_SHIFT
from patience_gym.rules.table import Table


@inlined
def mark_discards(rules: Any, table: Table, mask: np.ndarray) -> bool:
    progress = False
    for pile in range(rules.piles):
        legal = table.has_cards(pile) and rules.can_discard(table, pile) != 0
        mask[pile], progress = legal, progress | legal
    return progress


@inlined
def mark_shifts(rules: Any, table: Table, mask: np.ndarray) -> bool:
    action, progress = 0, False
    for source in range(rules.piles):
        for target in range(rules.piles):
            if target != source:
                legal = table.has_cards(source) and rules.can_shift(table, source, target) != 0
                mask[action], action = legal, action + 1
                progress = progress or (legal and not rules.is_idle(table, source, target, 1))
    return progress


@inlined
def mark_long_shifts(rules: Any, table: Table, mask: np.ndarray) -> bool:
    for action in range(rules.piles * (rules.piles - 1) * (LONGEST_SHIFT - 1)):
        mask[action] = False
    first, progress = 0, False
    for source in range(rules.piles):
        longest = min(table.height(source), LONGEST_SHIFT)
        for target in range(rules.piles):
            if target != source:
                for count in range(2, longest + 1):
                    if rules.can_shift_many(table, source, target, count):
                        mask[first + count - 2] = True
                        progress = progress or not rules.is_idle(table, source, target, count)
                first += LONGEST_SHIFT - 1
    return progress


@inlined
def mark_reserves(rules: Any, table: Table, mask: np.ndarray) -> bool:
    progress = False
    for pile in range(rules.piles):
        legal = table.is_empty(rules.the_reserve) and table.has_cards(pile) and rules.can_reserve(table, pile) != 0
        mask[pile], progress = legal, progress or (legal and not rules.is_idle(table, pile, rules.the_reserve, 1))
    return progress


@inlined
def mark_releases(rules: Any, table: Table, mask: np.ndarray) -> bool:
    progress = False
    for pile in range(rules.piles):
        legal = table.has_cards(rules.the_reserve) and rules.can_release(table, pile) != 0
        mask[pile], progress = legal, progress or (legal and not rules.is_idle(table, rules.the_reserve, pile, 1))
    return progress


@inlined
def mark_builds(rules: Any, table: Table, mask: np.ndarray) -> bool:
    progress = False
    for pile in range(rules.piles):
        legal = table.has_cards(pile) and rules.can_build(table, pile) != 0
        mask[pile], progress = legal, progress | legal
    return progress


@inlined
def mark_stock_plays(rules: Any, table: Table, mask: np.ndarray) -> bool:
    progress = False
    for pile in range(rules.piles):
        legal = table.stock > 0 and rules.can_play_stock(table, pile) != 0
        mask[pile], progress = legal, progress | legal
    return progress


@inlined
def any_marked(mask: np.ndarray, count: int) -> bool:
    marked = 0
    for action in range(count):
        marked |= mask[action]
    return marked != 0
