"""The planner of any game: `SearchAgent` on a learned value."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from patience_agents.players.search import MAX_BEAM, MAX_GUESSES, SearchAgent
from patience_agents.search.beam import LineEnds
from patience_agents.search.outcomes import shown_value
from patience_agents.search.value import LearnedValue
from patience_gym import Game
from patience_gym.lowlevel import find_game

LOOKS_AHEAD_FROM = 16  # of effort
LAST_BEAM = 16  # times the beam, from that effort up
DOUBT = 0.3  # the lag, in log-odds of a win, within which a line is worth looking past
HOPELESS, CERTAIN = 0.002, 0.97  # chances beyond which none is


class GeneralPlanner(SearchAgent):
    value: LearnedValue
    is_repeatable = True

    def __init__(
        self,
        env_id: str | Game,
        env_options: Mapping[str, Any],
        tensors: Mapping[str, np.ndarray],
        settings: Mapping[str, Any],
    ) -> None:
        game, effort = find_game(env_id), int(settings["effort"])
        if effort >= MAX_BEAM:
            raise ValueError(
                f"the general planner's effort is the width of its beam, so below {MAX_BEAM:,}, not {effort:,}"
            )
        value = LearnedValue(game, env_options, tensors, settings)
        looks_further = effort >= LOOKS_AHEAD_FROM
        super().__init__(
            game,
            env_options,
            value=value,
            beam=effort + 1,
            determinizations=min(effort, MAX_GUESSES) if looks_further else 0,
            last_beam=min(LAST_BEAM * effort, MAX_BEAM) if looks_further else 0,
            observation="compact",
        )
        self.value_unit, self.shown_weights = shown_value(game, value.weights)

    def _tell(self, ends: LineEnds) -> np.ndarray:
        return self.value.outcomes(ends) @ self.shown_weights

    def _is_close(self, values: np.ndarray, best: np.ndarray) -> np.ndarray:
        chance, lag = np.array([best, best - values]) / max(self.value.weights.sum(), 1e-9)
        return (lag < DOUBT * chance * (1 - chance)) & (chance > HOPELESS) & (chance < CERTAIN)
