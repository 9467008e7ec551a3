"""Turning what a caller hands to an agent into arrays that compiled code can trust."""

from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from patience_agents.tactics import playing_rules
from patience_gym import Game
from patience_gym.cards import PACK
from patience_gym.compiler import inlined, kernel
from patience_gym.kernels import refresh_mask
from patience_gym.observation import COMPACT_SCALE, compact_size, parts, read_compact
from patience_gym.table import IN_STOCK, NONE, OUT_OF_PLAY


def read_observations(game: Game, observations: Any, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the compact form and the legal moves of default or compact observations, as a batch.

    `table` is an array of one table that carries the rule options.
    """
    given, size = np.asarray(observations), compact_size(game.rules)
    width = sum(part.size for part in parts(game.rules, "default"))
    if given.ndim not in (1, 2) or given.shape[-1] not in (width, size) or given.dtype.kind not in "fiu":
        raise ValueError(f"{game.id} observations have shape ({width},) or (games, {width}), not {given.shape}")
    rows = given.reshape(-1, given.shape[-1])
    values = rows if rows.shape[1] == size else rows[:, -size:] * COMPACT_SCALE
    with np.errstate(invalid="ignore"):
        compact = values.astype(np.uint8, order="C")
    masks = np.empty((len(rows), len(game.moves)), np.int8)
    if not (np.array_equal(compact, values) and _mask_kernel(playing_rules(game))(compact, table, masks)):
        raise ValueError(f"this is not an observation of {game.id}; agents need them unscaled and unwrapped")
    return compact, masks


@inlined
def _is_sound(rules: ModuleType, compact: np.ndarray) -> bool:
    """Whether the piles hold each table card once, and the stock is of the stated size."""
    under, unplaced, stock = compact[rules.PILES :], 0, 0
    for card in range(PACK):
        if under[card] > OUT_OF_PLAY:
            return False
        unplaced |= (under[card] <= NONE) << card
        stock += under[card] == IN_STOCK
    for pile in range(rules.PILES):
        card = compact[pile]
        while card != NONE:
            if card > NONE or not unplaced >> card & 1:
                return False
            unplaced, card = unplaced ^ 1 << card, under[card]
    face_up = under[PACK + 1]
    shows = face_up < NONE and under[face_up] == IN_STOCK if rules.STOCK_FACE_UP and stock else face_up == NONE
    return unplaced == 0 and stock == under[PACK] and stock < PACK and shows


@cache
def _mask_kernel(rules: ModuleType) -> Callable[..., bool]:
    @kernel
    def check_and_mask(compact: np.ndarray, table: np.ndarray, masks: np.ndarray) -> bool:
        for slot in range(len(compact)):
            if not _is_sound(rules, compact[slot]):
                return False
            read_compact(rules, compact[slot], table[0])
            refresh_mask(rules, table[0], masks[slot])
        return True

    return check_and_mask
