"""The generic features of afterstates, and the moves whose afterstates are worth reading."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from patience_agents.features import card_relations, card_rows, run_rows
from patience_agents.features.row_lists import RowLists, make_lists
from patience_agents.features.row_sums import WIDTH, summing_kernel
from patience_agents.storage import older_features
from patience_gym import Game
from patience_gym.lowlevel import (
    GameConfig,
    attach,
    bits,
    describe,
    goes_by_face,
    guess_stock,
    hide_draws,
    kernel_of,
    read_compact,
    signed,
    stock_size,
    write_compact,
)

_VERSIONS = {module.VERSION: module for module in (older_features, card_rows, run_rows)}
_CACHE_LINE = 16  # floats
_POINTLESS, _LAST_RESORT, _WORTHWHILE = range(3)  # the merits of a move


class FeatureInputs(NamedTuple):
    """A batch of afterstates, as the features read them."""

    compact: np.ndarray
    gains: np.ndarray  # in score
    draws: np.ndarray  # the unseen cards that each is about to turn up


class CardFeatures:
    """Sums a network's embeddings over the cards of one game's afterstates."""

    def __init__(self, config: GameConfig, embeddings: np.ndarray, version: int) -> None:
        if version not in _VERSIONS:
            raise ValueError(f"these weights read version {version} of the generic features: upgrade patience-gym")
        self.detailed = version == card_rows.VERSION and embeddings.shape == (card_rows.DETAILED_ROWS, WIDTH)
        if not (self.detailed or embeddings.shape == (_VERSIONS[version].ROWS, WIDTH)):
            raise ValueError("cards.table is missing or has the wrong shape")
        game = config.game
        if game.rules.RELATIONS.goes_by_face and version != run_rows.VERSION:
            raise ValueError(f"these weights were trained on a game with no copies of a card, unlike {game.id}")
        if version == run_rows.VERSION and not game.rules.HIDES_CARDS:
            raise ValueError(f"these weights were trained on a game that hides cards, unlike {game.id}")
        self.embeddings = embeddings
        self.version = version
        self._relations = _relations_of(game, tuple(config.rule_options.items()), version)

    @classmethod
    def read(cls, config: GameConfig, tensors: Mapping[str, Any]) -> Self:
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
        return cls(config, embeddings, int(tensors.get("cards.version", unstated)))

    def __call__(self, inputs: FeatureInputs) -> np.ndarray:
        """A row of WIDTH features for each afterstate."""
        features = np.empty((len(inputs.compact), WIDTH), np.float32)
        sum_cards = summing_kernel(_VERSIONS[self.version])
        sum_cards(self._relations, self.detailed, *inputs, self.embeddings.ravel(), features)
        return features

    def list_rows(self, inputs: FeatureInputs) -> RowLists:
        """The rows that these afterstates pick, which do not depend on the values of the embeddings."""
        return make_lists(_VERSIONS[self.version], self._relations, self.detailed, *inputs)


@cache
def _relations_of(game: Game, rule_options: tuple[tuple[str, Any], ...], version: int) -> Any:
    if version == older_features.VERSION:
        return older_features.relations_of(game)
    relations = card_relations.relations_of(game, dict(rule_options))
    if version == run_rows.VERSION:
        return run_rows.relations_of(game, relations)
    return relations


def list_afterstates(
    config: GameConfig, compact: np.ndarray, masks: np.ndarray, every_move: bool = False
) -> tuple[FeatureInputs, np.ndarray]:
    """The afterstates of the moves that are worth considering, and each move's index in the flattened masks.

    A move that only exchanges piles that are alike is left out. In a game that hides cards, so is a move that lowers
    the score, which is mostly a waste of time, and `resign` is considered only in place of those. But a run may be
    split into a gap while there is a stock, since a deal may need that. Every position keeps at least one move.
    """
    size = np.count_nonzero(masks)
    observations = np.empty((size, compact.shape[1]), np.uint8)
    room = observations, np.empty(size, np.float32), np.empty(size, np.int64), np.empty(size, np.int64)
    scratch = config.new_records(1)
    count = _write_afterstates(describe(config.game.rules), scratch, every_move, compact, masks.view(np.int8), *room)
    *inputs, indices = (array[:count] for array in room)
    return FeatureInputs(*inputs), indices


@kernel_of("the policy")
def _write_afterstates(
    description: int,
    scratch: np.ndarray,
    every_move: bool,
    compact: np.ndarray,
    masks: np.ndarray,
    observations: np.ndarray,
    gains: np.ndarray,
    draws: np.ndarray,
    indices: np.ndarray,
) -> int:
    """Keep those moves of each position that have the highest merit. Returns how many there are in all."""
    rules = attach(description, scratch)
    before = scratch[0]
    copy = bits.scratch(1, rules.RECORD)
    after = copy[0]
    width = compact.shape[1]
    count = 0
    for row in range(len(compact)):
        position = compact[row]
        read_compact(rules, position, before)
        guess_stock(rules, before)
        before.last_move = rules.NO_MOVE
        first = count
        best = _POINTLESS
        for move, is_offered in enumerate(masks[row]):
            if not is_offered:
                continue
            copy[0] = before
            if move != rules.END:
                rules.play(after, move)
            drawn = hide_draws(rules, before, after)
            gain = signed(after.score) - before.score
            seen = observations[count]
            write_compact(rules, after, seen)

            changes = drawn > 0
            for byte in range(rules.ALIKE_PILES, width):
                changes |= seen[np.uint64(byte)] != position[np.uint64(byte)]
            resigns = rules.HIDES_CARDS != 0 and move == rules.RESIGN
            may_prepare_a_deal = goes_by_face(before) and rules.TARGETS[move] < 0 and stock_size(before) > 0
            is_setback = rules.HIDES_CARDS != 0 and gain < 0 and not may_prepare_a_deal
            merit = _LAST_RESORT if resigns else _POINTLESS
            if every_move or (changes and not resigns and not is_setback):
                merit = _WORTHWHILE
            if merit > best and count > first:
                bits.copy_bytes(seen, 0, observations[first], 0, width)
                count = first
            best = max(best, merit)
            gains[count] = gain
            draws[count] = drawn
            indices[count] = row * masks.shape[1] + move
            count += merit == best
    return count
