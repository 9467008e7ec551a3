"""Turning what a caller hands to an agent into arrays that compiled code can trust."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from patience_gym import Game
from patience_gym.engine.decoding import decode
from patience_gym.engine.kernels import refresh_mask
from patience_gym.engine.observation import is_sound, read_compact
from patience_gym.jit.compiler import kernel
from patience_gym.rules.roles import CompiledRules


def read_observations(game: Game, observations: Any, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the compact form and the legal moves of observations of any kind, as a batch.

    `table` is an array of one table that carries the rule options.
    """
    compact = decode(game, observations).compact
    masks = np.empty((len(compact), len(game.moves)), np.int8)
    if not _mask_kernel(game.playing_rules)(compact, table, masks):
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
