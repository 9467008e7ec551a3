"""The mask and the play of each kind of move that names piles.

A `mark_` function fills its kind's part of a mask, and returns whether one of the legal moves is not idle.
"""

from typing import Any

import numpy as np

from patience_gym.jit.compiler import inlined
from patience_gym.rules.table import Table

LONGEST_SHIFT = 13


@inlined
def mark_discards(rules: Any, table: Table, mask: np.ndarray) -> bool:
    progress = False
    for pile in range(rules.piles):
        legal = table.is_free(pile) and rules.can_discard(table, pile) != 0
        mask[pile] = legal
        progress |= legal
    return progress


@inlined
def mark_shifts(rules: Any, table: Table, mask: np.ndarray) -> bool:
    action = 0
    progress = False
    for source in range(rules.piles):
        for target in range(rules.piles):
            if target != source:
                legal = table.is_free(source) and rules.can_shift(table, source, target) != 0
                mask[action] = legal
                action += 1
                progress = progress or (legal and not rules.is_idle(table, source, target, 1))
    return progress


@inlined
def mark_long_shifts(rules: Any, table: Table, mask: np.ndarray) -> bool:
    for action in range(rules.piles * (rules.piles - 1) * (LONGEST_SHIFT - 1)):
        mask[action] = False
    first = 0
    progress = False
    for source in range(rules.piles):
        face_up = table.height(source) - table.face_down(source)
        longest = min(face_up, LONGEST_SHIFT) if table.is_free(source) else 0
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
        legal = table.is_empty(rules.the_reserve) and table.is_free(pile) and rules.can_reserve(table, pile) != 0
        mask[pile] = legal
        progress = progress or (legal and not rules.is_idle(table, pile, rules.the_reserve, 1))
    return progress


@inlined
def mark_releases(rules: Any, table: Table, mask: np.ndarray) -> bool:
    progress = False
    for pile in range(rules.piles):
        legal = table.has_cards(rules.the_reserve) and rules.can_release(table, pile) != 0
        mask[pile] = legal
        progress = progress or (legal and not rules.is_idle(table, rules.the_reserve, pile, 1))
    return progress


@inlined
def mark_builds(rules: Any, table: Table, mask: np.ndarray) -> bool:
    progress = False
    for pile in range(rules.piles):
        legal = table.is_free(pile) and rules.can_build(table, pile) != 0
        mask[pile] = legal
        progress |= legal
    return progress


@inlined
def mark_stock_plays(rules: Any, table: Table, mask: np.ndarray) -> bool:
    progress = False
    for pile in range(rules.piles):
        legal = table.stock > 0 and rules.can_play_stock(table, pile) != 0
        mask[pile] = legal
        progress |= legal
    return progress


@inlined
def mark_deal(rules: Any, table: Table, mask: np.ndarray) -> bool:
    legal = table.stock > 0 and rules.can_deal(table) != 0
    mask[0] = legal
    return legal


@inlined
def discard(rules: Any, table: Table, source: int, target: int, count: int) -> None:
    rules.discard(table, source)


@inlined
def shift(rules: Any, table: Table, source: int, target: int, count: int) -> None:
    rules.shift(table, source, target)


@inlined
def shift_many(rules: Any, table: Table, source: int, target: int, count: int) -> None:
    rules.shift_many(table, source, target, count)


@inlined
def reserve(rules: Any, table: Table, source: int, target: int, count: int) -> None:
    rules.reserve(table, source)


@inlined
def release(rules: Any, table: Table, source: int, target: int, count: int) -> None:
    rules.release(table, target)


@inlined
def build(rules: Any, table: Table, source: int, target: int, count: int) -> None:
    rules.build(table, source)


@inlined
def play_stock(rules: Any, table: Table, source: int, target: int, count: int) -> None:
    rules.play_stock(table, target)


@inlined
def deal(rules: Any, table: Table, source: int, target: int, count: int) -> None:
    rules.deal(table)


@inlined
def any_marked(mask: np.ndarray, count: int) -> bool:
    marked = np.int8(0)  # of the mask's own type, so that a vector holds 32
    for action in range(count):
        marked = np.int8(marked | mask[action])
    return bool(marked)
