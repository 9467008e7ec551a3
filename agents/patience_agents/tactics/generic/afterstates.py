"""Generic features: what each move leads to, from the public simulator, as the relational layer reads it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from patience_agents.tactics.generic.relations import WIDTH, Relations, relate, relations_of
from patience_gym import Game, Simulator

_NO_GRADIENT = np.empty(0, np.float32)


class Prospects(NamedTuple):
    """An entry for each move that is worth considering."""

    relations: Relations
    places: np.ndarray  # in the flattened masks
    positions: np.ndarray
    gains: np.ndarray
    draws: np.ndarray

    def features(self, table: np.ndarray) -> np.ndarray:
        pooled = np.empty((len(self.places), WIDTH), np.float32)
        relate(self.relations, table.ravel(), self.positions, self.gains, self.draws, pooled, _NO_GRADIENT)
        return pooled

    def table_gradient(self, table: np.ndarray, of_features: np.ndarray) -> np.ndarray:
        gradient = np.zeros(table.shape, np.float32)
        relate(self.relations, table.ravel(), self.positions, self.gains, self.draws, of_features, gradient.ravel())
        return gradient


class Lookahead:
    def __init__(self, game: Game, rule_options: Mapping[str, Any]) -> None:
        self.game, self.simulator = game, Simulator(game, observation="compact", **rule_options)

    def prospects(self, compact: np.ndarray, masks: np.ndarray) -> Prospects:
        """A move that only exchanges piles that are alike is left out, unless there is no other."""
        after, alike = self.simulator.afterstates(compact, masks), self.game.rules.ALIKE_PILES
        worthwhile = (after.draws > 0) | (after.observations[:, alike:] != compact[after.rows, alike:]).any(axis=1)
        worthwhile |= np.bincount(after.rows, worthwhile)[after.rows] == 0
        places = after.rows * masks.shape[1] + after.actions
        kept = (entry[worthwhile] for entry in (places, after.observations, after.rewards, after.draws))
        return Prospects(relations_of(self.game), *kept)
