"""The planner of any game: `SearchAgent` on a learned value."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from patience_agents.players.search import SearchAgent
from patience_agents.tactics.generic.beam import LineEnds
from patience_agents.tactics.generic.value import LearnedValue
from patience_agents.tactics.outcomes import shown_value
from patience_gym import Game


class GeneralPlanner(SearchAgent):
    value: LearnedValue
    is_repeatable = True
    doubt = 0.1

    def __init__(
        self,
        env_id: str | Game,
        env_options: Mapping[str, Any],
        tensors: Mapping[str, np.ndarray],
        settings: Mapping[str, Any],
    ) -> None:
        super().__init__(
            env_id, env_options, value=np.zeros_like, beam=1 + int(settings["effort"]), observation="compact"
        )
        self.value = LearnedValue(self.game, self.env_options, tensors, settings)
        self.value_unit, self.shown_weights = shown_value(self.game, self.value.weights)

    def _tell(self, ends: LineEnds) -> np.ndarray:
        return self.value.outcomes(ends) @ self.shown_weights

    def _is_close(self, values: np.ndarray, best: np.ndarray) -> np.ndarray:
        chance = np.clip(best / self.value.weights.sum(), 0, 1)
        return (best - values < self.doubt * chance * (1 - chance)) & (chance > 0.01) & (chance < 0.97)
