"""The environment's loop mask, worked out again for a caller who gives `predict` its state but no masks."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from patience_agents.features.counts import count_unseen
from patience_gym import Simulator, States
from patience_gym.lowlevel import MEMORY, GameConfig


class LoopGuard:
    """Keeps the engine's memory of each game in the agent's state, so that it needs no rule of its own."""

    # A position is taken to continue a game only if it has the score and the unseen cards that the last move left.
    MEMORY = np.dtype([("loops", MEMORY), ("steps", np.int32), ("score", np.int32), ("unseen", np.int32)], align=True)

    def __init__(self, config: GameConfig) -> None:
        self.config = config

    def masks(self, compact: np.ndarray, memory: np.ndarray) -> np.ndarray:
        """The masks that the environment would give."""
        return self._simulator.legal(self._resume(compact, memory)).view(np.int8)

    def note(self, compact: np.ndarray, memory: np.ndarray, actions: np.ndarray) -> None:
        """Update `memory` for the moves that the agent has chosen."""
        games, _, is_over = self._simulator.step(self._resume(compact, memory), actions)
        memory["loops"] = games._memories
        memory["steps"] = np.where(is_over, 0, games._records["steps"])
        memory["score"] = games.scores
        memory["unseen"] = count_unseen(self.config.game, self._simulator.observe(games))
        # A card that was turned up here is only a guess. Stage 0 has the engine read the real position next time.
        memory["loops"]["stage"][memory["unseen"] != count_unseen(self.config.game, compact)] = 0

    def _resume(self, compact: np.ndarray, memory: np.ndarray) -> States:
        games = self._simulator.from_observations(compact, seed=0)
        goes_on = memory["steps"] > 0
        goes_on &= memory["score"] == games.scores
        goes_on &= memory["unseen"] == count_unseen(self.config.game, compact)
        games = replace(games, _memories=np.zeros(len(games), MEMORY))
        games._memories[goes_on] = memory["loops"][goes_on]
        games._records["steps"][goes_on] = memory["steps"][goes_on]
        return games

    @cached_property
    def _simulator(self) -> Simulator:
        return Simulator(self.config.game, observation="compact", avoid_loops=True, **self.config.rule_options)
