"""The general planner's value of afterstates: the relational layer, and then a small network that predicts outcomes."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from scipy.special import expit

from patience_agents.search.afterstates import Prospects, relational_layer
from patience_agents.search.beam import LONGEST_LINE, LineEnds
from patience_agents.search.network import read_network, run_rows
from patience_agents.search.outcomes import OUTCOMES
from patience_agents.search.pooling import WIDTH, aligned
from patience_gym import Game
from patience_gym.lowlevel import FIRST_UNNUMBERED_DEAL, PACK, GameConfig

FACE_DOWN = 3  # what such a card adds to a shortfall: they are turned up long before any score shows
MOVE = 0.1  # and what a move adds, so that where every line wins, the shorter is better


def shortfalls_of(game: Game, compact: np.ndarray, scores: np.ndarray, perfect_scores: np.ndarray) -> np.ndarray:
    first = game.rules.PLACES + PACK + 2
    face_down = compact[:, first : first + game.rules.PLACES].sum(axis=1, dtype=np.int64)
    return np.where(scores == perfect_scores, 0, np.abs(perfect_scores - scores) + FACE_DOWN * face_down)


@cache
def _first_shortfall(game: Game, rule_options: tuple[tuple[str, Any], ...]) -> int:
    """Of one deal, as a measure of the game's length."""
    engine = GameConfig.of(game, dict(rule_options)).new_engine(1)
    engine.deal(np.arange(1), np.full(1, FIRST_UNNUMBERED_DEAL, np.uint64))
    scores = engine.records["score"].astype(np.int64)
    return int(shortfalls_of(game, engine.observe(kind="compact"), scores, engine.perfect_scores())[0])


class LearnedValue:
    """Its first outcome is the chance of a win. The others are exp(-shortfall / scale), each for its own scale."""

    def __init__(
        self,
        game: Game,
        rule_options: Mapping[str, Any],
        tensors: Mapping[str, np.ndarray],
        settings: Mapping[str, Any],
    ) -> None:
        self.game, self.detailed = game, bool(settings.get("detailed", False))
        rows, self.relations = relational_layer(game, rule_options, self.detailed)
        self.weights = np.array(settings["outcome_weights"])
        self.network = read_network(tensors, "value", WIDTH, OUTCOMES)
        self.table = aligned(np.asarray(tensors.get("cards.table", ())))
        if self.table.shape != (rows, WIDTH) or not np.isfinite(self.table).all():
            raise ValueError("cards.table is missing, has the wrong shape or is not finite")
        first = _first_shortfall(game, tuple(rule_options.items()))
        self.scales = np.maximum(np.array(settings["shortfalls"]) * first / 100, 0.1)
        self.discounts = np.append(1, np.exp(-MOVE / self.scales[1:]))  # for each move
        self._weights_after = self.weights * self.discounts ** np.arange(2 * LONGEST_LINE + 2)[:, None]

    def __call__(self, ends: LineEnds) -> np.ndarray:
        return self.weigh(self.outcomes(ends), ends.steps)

    def weigh(self, outcomes: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The value of outcomes that are so many moves away."""
        return np.einsum("ij,ij->i", outcomes, self._weights_after[steps])

    def outcomes(self, ends: LineEnds) -> np.ndarray:
        chances, over = expit(self.logits(ends.observations, ends.draws).astype(np.float64)), ends.terminated
        chances[over] = self.known(ends.observations[over], ends.scores[over], ends.perfect_scores[over])
        return chances

    def known(self, compact: np.ndarray, scores: np.ndarray, perfect_scores: np.ndarray) -> np.ndarray:
        """The outcomes of games that are over."""
        shortfalls = shortfalls_of(self.game, compact, scores, perfect_scores)[:, None]
        return np.hstack([shortfalls == 0, np.exp(-shortfalls / self.scales[1:])])

    def logits(self, compact: np.ndarray, draws: np.ndarray) -> np.ndarray:
        logits = np.empty((len(compact), OUTCOMES), np.float32)
        run_rows(self.network, self.prospects(compact, draws).features(self.table), logits)
        return logits

    def prospects(self, compact: np.ndarray, draws: np.ndarray) -> Prospects:
        return Prospects(self.relations, draws, compact, np.zeros(len(draws), np.float32), draws)
