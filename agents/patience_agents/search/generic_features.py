"""The generic features of afterstates, and the moves whose afterstates are worth reading."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from patience_agents.features import card_relations, card_rows
from patience_agents.features.row_sums import WIDTH
from patience_agents.storage import older_features
from patience_gym import Game, Simulator

# For each version of the features, the numbers of rows that its embeddings may have.
_ROWS = {older_features.VERSION: [older_features.ROWS], card_rows.VERSION: [card_rows.ROWS, card_rows.DETAILED_ROWS]}
_CACHE_LINE = 16  # floats


class FeatureInputs(NamedTuple):
    """A batch of afterstates, as the features read them."""

    compact: np.ndarray
    gains: np.ndarray  # in score
    draws: np.ndarray  # the unseen cards that each is about to turn up


class CardFeatures:
    """Sums a network's embeddings over the cards of one game's afterstates."""

    def __init__(self, game: Game, rule_options: Mapping[str, Any], embeddings: np.ndarray, version: int) -> None:
        if version not in _ROWS:
            raise ValueError(f"these weights read version {version} of the generic features: upgrade patience-gym")
        if embeddings.shape not in [(rows, WIDTH) for rows in _ROWS[version]]:
            raise ValueError("cards.table is missing or has the wrong shape")
        self.embeddings = embeddings
        self.version = version
        self.detailed = len(embeddings) == card_rows.DETAILED_ROWS
        self._kernel, self._relations = _kernel_and_relations(game, tuple(rule_options.items()), version)

    @classmethod
    def read(cls, game: Game, rule_options: Mapping[str, Any], tensors: Mapping[str, Any]) -> Self:
        """Take a copy of `cards.table` from stored tensors. Raises a ValueError if it does not fit the game."""
        stored = np.asarray(tensors.get("cards.table", ()))
        if not np.isfinite(stored).all():
            raise ValueError("cards.table is not finite")

        # Rows that start on a cache line are read a sixth faster.
        room = np.empty(stored.size + _CACHE_LINE, np.float32)
        start = -room.ctypes.data // room.itemsize % _CACHE_LINE
        embeddings = room[start : start + stored.size].reshape(stored.shape)
        embeddings[...] = stored

        # Version 0.1.0 did not store the version, but the number of rows tells it.
        unstated = older_features.VERSION if stored.shape == (older_features.ROWS, WIDTH) else 2
        return cls(game, rule_options, embeddings, int(tensors.get("cards.version", unstated)))

    def __call__(self, inputs: FeatureInputs) -> np.ndarray:
        """A row of WIDTH features for each afterstate."""
        features = np.empty((len(inputs.compact), WIDTH), np.float32)
        self._kernel(self._relations, self.embeddings.ravel(), *inputs, features, np.empty(0, np.float32))
        return features

    def gradient(self, inputs: FeatureInputs, of_features: np.ndarray) -> np.ndarray:
        """The gradient of the embeddings, given that of these afterstates' features."""
        gradient = np.zeros(self.embeddings.shape, np.float32)
        self._kernel(self._relations, self.embeddings.ravel(), *inputs, of_features, gradient.ravel())
        return gradient


@cache
def _kernel_and_relations(game: Game, rule_options: tuple[tuple[str, Any], ...], version: int) -> tuple[Any, Any]:
    if version == older_features.VERSION:
        return older_features.sum_cards, older_features.relations_of(game)
    return card_rows.sum_cards, card_relations.relations_of(game, dict(rule_options))


def list_afterstates(
    simulator: Simulator, compact: np.ndarray, masks: np.ndarray, every_move: bool = False
) -> tuple[FeatureInputs, np.ndarray]:
    """The afterstates of the moves that are worth considering, and each move's index in the flattened masks.

    A move that only exchanges piles that are alike is left out. In a game that hides cards, so is a move that lowers
    the score, which is mostly a waste of time, and `resign` is considered only in place of those. Every position
    keeps at least one move. The simulator must give compact observations.
    """
    rules = simulator.game.rules
    after = simulator.afterstates(compact, masks)

    def has_none(chosen: np.ndarray) -> np.ndarray:
        """For each move, whether none of its position's moves is chosen."""
        return np.bincount(after.rows, chosen)[after.rows] == 0

    alike = rules.ALIKE_PILES
    kept = (after.draws > 0) | (after.observations[:, alike:] != compact[after.rows, alike:]).any(axis=1)
    if rules.HIDES_CARDS:
        resigns = after.actions == rules.RESIGN
        kept &= (after.rewards >= 0) & ~resigns
        kept |= resigns & has_none(kept)
    kept |= has_none(kept) | every_move
    indices = after.rows * masks.shape[1] + after.actions
    return FeatureInputs(after.observations[kept], after.rewards[kept], after.draws[kept]), indices[kept]
