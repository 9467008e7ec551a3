"""Turning what a caller hands to an agent into arrays that compiled code can trust."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from patience_gym import Game
from patience_gym.engine.kernels import refresh_mask
from patience_gym.engine.observation import COMPACT_SCALE, compact_size, is_sound, parts, read_compact
from patience_gym.jit.compiler import kernel
from patience_gym.rules.roles import CompiledRules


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
    if not (np.array_equal(compact, values) and _mask_kernel(game.playing_rules)(compact, table, masks)):
        raise ValueError(f"this is not an observation of {game.id}; agents need them unscaled and unwrapped")
    return compact, masks


@cache
def _mask_kernel(rules: CompiledRules) -> Callable[..., bool]:
    @kernel
    def check_and_mask(compact: np.ndarray, table: np.ndarray, masks: np.ndarray) -> bool:
        for slot in range(len(compact)):
            if not is_sound(rules, compact[slot]):
                return False
            read_compact(rules, compact[slot], table[0])
            refresh_mask(rules, table[0], masks[slot])
        return True

    return check_and_mask
