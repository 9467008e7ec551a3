"""The random and greedy agents."""

from collections.abc import Callable
from functools import cache
from types import ModuleType

import numpy as np

from patience_agents.players.agent import Agent, State
from patience_agents.tactics import tactics_for
from patience_gym.chance import STRIDE, scramble
from patience_gym.compiler import kernel
from patience_gym.observation import read_compact
from patience_gym.sampling import pick_legal


def draw_fractions(streams: np.ndarray) -> np.ndarray:
    """Advance each slot's random numbers, and return one from [0, 1) for each."""
    streams += STRIDE
    return (scramble(streams) >> np.uint64(11)) * 2.0**-53


class RandomAgent(Agent):
    """Uniform over the legal moves, whatever `deterministic` says."""

    def act(self, compact: np.ndarray, masks: np.ndarray, state: State, deterministic: bool) -> np.ndarray:
        return pick_legal(masks, draw_fractions(state[0]))


class GreedyAgent(Agent):
    """One step of look-ahead on a fixed evaluation: see `greedy_move` in each game's tactics."""

    def act(self, compact: np.ndarray, masks: np.ndarray, state: State, deterministic: bool) -> np.ndarray:
        actions = np.empty(len(compact), np.int64)
        _greedy_kernel(self.rules, tactics_for(self.game, "moves"))(compact, masks, self.new_table(), actions)
        return actions


@cache
def _greedy_kernel(rules: ModuleType, moves: ModuleType) -> Callable[..., None]:
    @kernel
    def play_greedily(compact: np.ndarray, masks: np.ndarray, table: np.ndarray, actions: np.ndarray) -> None:
        end = len(rules.MOVES) - 1
        for slot in range(len(compact)):
            read_compact(rules, compact[slot], table[0])
            actions[slot] = end if masks[slot, end] else moves.greedy_move(rules, table[0], masks[slot])

    return play_greedily
