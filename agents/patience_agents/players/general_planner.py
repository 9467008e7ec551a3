"""The planner of any game: `SearchAgent` on a learned value."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from patience_agents.players.search import MAX_BEAM, MAX_GUESSES, SearchAgent
from patience_agents.search.beam import Beam, LineEnds
from patience_agents.search.learned_value import GenericPredictor, LearnedValue, Predictor
from patience_agents.search.outcomes import shown_value
from patience_gym import Game
from patience_gym.lowlevel import find_game

# From this effort up, it looks past the next unseen card, and repeats a failed last search with a wider beam.
LOOKS_AHEAD_FROM = 16
LAST_BEAM = 16  # times the effort
GUIDED_REVIEW_BEAM = 12  # A guided search is so wide that one for each legal move would take minutes for a game.

# It looks past a line that is within DOUBT of the best in log-odds of a win, unless the game is as good as decided.
DOUBT = 0.3
HOPELESS = 0.002
CERTAIN = 0.97


class GeneralPlanner(SearchAgent):
    """Plays a run's trained predictor. The run's setting `effort` decides how widely it searches."""

    value: LearnedValue

    def __init__(
        self,
        env_id: str | Game,
        env_options: Mapping[str, Any],
        predictor: Predictor,
        settings: Mapping[str, Any],
    ) -> None:
        game = find_game(env_id)
        effort = int(settings["effort"])
        if effort >= MAX_BEAM:
            raise ValueError(
                f"the general planner's effort is the width of its beam, so below {MAX_BEAM:,}, not {effort:,}"
            )
        looks_ahead = effort >= LOOKS_AHEAD_FROM
        super().__init__(
            game,
            env_options,
            value=LearnedValue(game, env_options, predictor, settings),
            beam=effort + 1,
            determinizations=min(effort, MAX_GUESSES) if looks_ahead and not settings["guide"] else 0,
            last_beam=min(LAST_BEAM * effort, MAX_BEAM) if looks_ahead else 0,
            observation="compact",
        )
        if settings["guide"]:
            self.widest_for_other_moves = GUIDED_REVIEW_BEAM
        self.is_repeatable = isinstance(predictor, GenericPredictor)
        self.value_unit, self.shown_weights = shown_value(game, self.value.weights, settings["guide"] > 0)

    @property
    def _search(self) -> Beam:
        return self.value.beam(self._ask)

    def _tell(self, ends: LineEnds) -> np.ndarray:
        return self.value.outcomes(ends) @ self.shown_weights

    values_of_afterstates = _tell

    def _is_close(self, values: np.ndarray, best: np.ndarray) -> np.ndarray:
        highest_value = max(self.value.weights.sum(), 1e-9)
        chance = best / highest_value
        lag = (best - values) / highest_value
        return (lag < DOUBT * chance * (1 - chance)) & (chance > HOPELESS) & (chance < CERTAIN)
