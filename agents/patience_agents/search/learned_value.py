"""The general planner's value of afterstates: the outcomes that a network predicts, and their weighted sum."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
import scipy

from patience_agents.features.counts import count_face_down
from patience_agents.features.row_sums import WIDTH
from patience_agents.search.beam import LONGEST_LINE, Beam, LineEnds, Value
from patience_agents.search.disorder import disorder
from patience_agents.search.generic_features import CardFeatures, FeatureInputs
from patience_agents.search.network import read_network
from patience_agents.search.outcomes import OUTCOMES
from patience_gym import Game
from patience_gym.lowlevel import FIRST_UNNUMBERED_DEAL, GameConfig

# A shortfall is the distance from a perfect score, with this added for each face-down card, since cards are turned up
# long before any score shows. The setting `move_cost` is added for each move, so that a shorter win is better.
FACE_DOWN_COST = 3
LOSING = 0.001  # a factor on the value of a line that loses

Predictor = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from compact afterstates and draws to outcomes' log-odds


class GenericPredictor:
    """Our own: the generic features and then a small network, from a general planner's stored tensors."""

    def __init__(self, config: GameConfig, tensors: Mapping[str, np.ndarray]) -> None:
        self.cards = CardFeatures.read(config, tensors)
        self.network = read_network(tensors, "value", WIDTH, OUTCOMES)

    def __call__(self, compact: np.ndarray, draws: np.ndarray) -> np.ndarray:
        return self.network.run(self.cards(value_inputs(compact, draws)))


class LearnedValue:
    """A value for `SearchAgent`, from a general planner's predictor and settings.

    The first outcome is the chance of a win. The others are exp(-shortfall / scale), each for its own scale. With a
    `guide`, the disorder of the cards gives a prior for the outcomes, and chooses the lines that go on.
    """

    def __init__(self, config: GameConfig, predictor: Predictor, settings: Mapping[str, Any]) -> None:
        self.config = config
        self.game = config.game
        self.predictor = predictor
        self.stall = settings["stall"]
        self.weights = np.array(settings["outcome_weights"])
        self.guide = settings["guide"]
        first_shortfall, self._first_disorder = _at_the_deal(self.game, tuple(config.rule_options.items()))
        self.scales = np.maximum(np.array(settings["shortfalls"][1:]) * first_shortfall / 100, 0.1)
        self.discounts = np.append(1, np.exp(-settings["move_cost"] / self.scales))  # of each outcome, for one move
        steps = np.arange(2 * LONGEST_LINE + 2)  # A look ahead follows one line with another.
        self._weights_after = self.weights * self.discounts ** steps[:, None]

    def __call__(self, ends: LineEnds) -> np.ndarray:
        return self.weigh(self.outcomes(ends), ends)

    def beam(self, value: Value) -> Beam:
        """The search that these settings ask for. `value` must give what this does."""
        return Beam(self.config, value, self.stall, self.promise if self.guide else None)

    def weigh(self, outcomes: np.ndarray, ends: LineEnds) -> np.ndarray:
        """The value of each line, from its row of outcomes."""
        values = np.einsum("ij,ij->i", outcomes, self._weights_after[ends.steps])
        if self.guide:  # A lost game's shortfall may hardly fall any more, so a small error could favour resigning.
            values[ends.terminated & ~ends.won] *= LOSING
        return values

    def outcomes(self, ends: LineEnds) -> np.ndarray:
        """A row of outcomes for each line: predicted, or exact where its game is over."""
        log_odds = self.predictor(ends.observations, ends.draws).astype(np.float64)
        outcomes = scipy.special.expit(log_odds + self.prior(ends.observations))
        over = ends.terminated
        outcomes[over] = self.final_outcomes(ends.observations[over], ends.scores[over], ends.perfect_scores[over])
        return outcomes

    def prior(self, compact: np.ndarray) -> Any:
        """What is added to the log-odds that the predictor gives for each afterstate."""
        if not self.guide:
            return 0.0
        order_gained = self._first_disorder - disorder(self.game, compact)
        return self.guide * order_gained[:, None]

    def promise(self, ends: LineEnds) -> np.ndarray:
        """A factor on the value of lines that go on, in favour of those that have put cards in order.

        It charges nothing for filling an empty pile, since such a line must often use one before it can free it again.
        """
        return np.exp(self.guide * (ends.scores - disorder(self.game, ends.observations, filled_pile=0.0)))

    def final_outcomes(self, compact: np.ndarray, scores: np.ndarray, perfect_scores: np.ndarray) -> np.ndarray:
        """The outcomes of games that are over."""
        shortfalls = _shortfalls(self.game, compact, scores, perfect_scores)[:, None]
        return np.hstack([shortfalls == 0, np.exp(-shortfalls / self.scales)])


def value_inputs(compact: np.ndarray, draws: np.ndarray) -> FeatureInputs:
    """What the features read of the ends of lines. A value does not depend on what its line has gained."""
    return FeatureInputs(compact, np.zeros(len(draws), np.float32), draws)


def _shortfalls(game: Game, compact: np.ndarray, scores: np.ndarray, perfect_scores: np.ndarray) -> np.ndarray:
    face_down = count_face_down(game, compact)
    return np.where(scores == perfect_scores, 0, np.abs(perfect_scores - scores) + FACE_DOWN_COST * face_down)


@cache
def _at_the_deal(game: Game, rule_options: tuple[tuple[str, Any], ...]) -> tuple[int, float]:
    """The shortfall and the disorder at the start of one fixed deal, as measures of the game's length."""
    engine = GameConfig.of(game, dict(rule_options)).new_engine(1)
    engine.deal(np.arange(1), np.full(1, FIRST_UNNUMBERED_DEAL, np.uint64))
    scores = engine.records["score"].astype(np.int64)
    compact = engine.observe(kind="compact")
    return int(_shortfalls(game, compact, scores, engine.perfect_scores())[0]), float(disorder(game, compact)[0])
