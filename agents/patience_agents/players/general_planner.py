"""The planner of any game: `SearchAgent` on a learned value."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from patience_agents.players.search import MAX_BEAM, MAX_GUESSES, SearchAgent
from patience_agents.search.beam import Beam, LineEnds
from patience_agents.search.learned_value import GenericPredictor, LearnedValue, Predictor
from patience_agents.search.outcomes import shown_value
from patience_gym.lowlevel import GameConfig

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
    values_the_ending = True

    def __init__(self, config: GameConfig, predictor: Predictor, settings: Mapping[str, Any]) -> None:
        effort = int(settings["effort"])
        looks_ahead = effort >= LOOKS_AHEAD_FROM
        super().__init__(
            config.game,
            config.rule_options,
            value=LearnedValue(config, predictor, settings),
            beam=effort + 1,
            determinizations=min(effort, MAX_GUESSES) if looks_ahead else 0,
            last_beam=min(LAST_BEAM * effort, MAX_BEAM) if looks_ahead else 0,
            observation="compact",
        )
        self.is_repeatable = isinstance(predictor, GenericPredictor)
        states_a_chance = self.game.headline == "win_rate"
        if settings["guide"]:
            self.determinizations = 0  # All its effort goes into the width of its beam.
            self.review_beam = GUIDED_REVIEW_BEAM
            states_a_chance = False  # It wins far more in play than in the narrow search that it learned from.
        self.value_unit, self.shown_weights = shown_value(self.value.weights, states_a_chance)

    @property
    def _search(self) -> Beam:
        return self.value.beam(self._ask)

    def _shown_values(self, ends: LineEnds) -> np.ndarray:
        return self.value.outcomes(ends) @ self.shown_weights

    values_of_afterstates = _shown_values

    def _is_close(self, values: np.ndarray, best: np.ndarray) -> np.ndarray:
        highest_value = max(self.value.weights.sum(), 1e-9)
        chance = best / highest_value
        lag = (best - values) / highest_value
        return (lag < DOUBT * chance * (1 - chance)) & (chance > HOPELESS) & (chance < CERTAIN)
