"""Generic features: what each move leads to, from the public simulator, as the relational layer reads it."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from patience_agents.search import card_relations, details, extended_relations, relations
from patience_agents.search.pooling import WIDTH
from patience_gym import Game, Simulator

_NO_GRADIENT = np.empty(0, np.float32)


class Prospects(NamedTuple):
    """An entry for each move that is worth considering."""

    relations: Any
    places: np.ndarray  # in the flattened masks
    positions: np.ndarray
    gains: np.ndarray
    draws: np.ndarray

    @property
    def _relate(self) -> Any:
        return relations.relate if isinstance(self.relations, relations.Relations) else extended_relations.relate

    def features(self, embeddings: np.ndarray) -> np.ndarray:
        pooled = np.empty((len(self.places), WIDTH), np.float32)
        self._relate(self.relations, embeddings.ravel(), self.positions, self.gains, self.draws, pooled, _NO_GRADIENT)
        return pooled

    def table_gradient(self, embeddings: np.ndarray, of_features: np.ndarray) -> np.ndarray:
        gradient = np.zeros(embeddings.shape, np.float32)
        self._relate(
            self.relations, embeddings.ravel(), self.positions, self.gains, self.draws, of_features, gradient.ravel()
        )
        return gradient


@cache
def _layer(game: Game, rule_options: tuple[tuple[str, Any], ...], detailed: bool) -> tuple[int, Any]:
    if not game.rules.HIDES_CARDS:
        return relations.ROWS, relations.relations_of(game)
    rows, own = extended_relations.ROWS, card_relations.relations_of(game, dict(rule_options))
    return (rows + details.ROWS, own._replace(first_detail=rows)) if detailed else (rows, own)


def relational_layer(game: Game, rule_options: Mapping[str, Any], detailed: bool = False) -> tuple[int, Any]:
    """How many rows its embeddings has, and the game's relations."""
    return _layer(game, tuple(rule_options.items()), detailed)


class Lookahead:
    def __init__(self, game: Game, rule_options: Mapping[str, Any], detailed: bool = False) -> None:
        self.game, self.simulator = game, Simulator(game, observation="compact", **rule_options)
        self.rows, self.relations = relational_layer(game, rule_options, detailed)

    def prospects(self, compact: np.ndarray, masks: np.ndarray, every_move: bool = False) -> Prospects:
        """A move that only exchanges piles that are alike is left out, unless there is no other.

        On the extended table so is one that lowers the score, which is mostly a waste of time, and `resign` is what is
        played in place of those.
        """
        after, alike = self.simulator.afterstates(compact, masks), self.game.rules.ALIKE_PILES
        worthwhile = (after.draws > 0) | (after.observations[:, alike:] != compact[after.rows, alike:]).any(axis=1)
        if self.game.rules.HIDES_CARDS:
            resigns = after.actions == self.game.rules.RESIGN
            worthwhile &= (after.rewards >= 0) & ~resigns
            worthwhile |= resigns & (np.bincount(after.rows, worthwhile)[after.rows] == 0)
        worthwhile |= np.bincount(after.rows, worthwhile)[after.rows] == 0
        worthwhile |= every_move
        places = after.rows * masks.shape[1] + after.actions
        kept = (entry[worthwhile] for entry in (places, after.observations, after.rewards, after.draws))
        return Prospects(self.relations, *kept)
