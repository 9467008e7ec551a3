"""What the policies read besides generic features. Agents, training and `as_module` all take it from here."""

from collections.abc import Callable
from functools import cache

import numpy as np

from patience_agents.specialists import tactics_for
from patience_agents.specialists.protocols import Features
from patience_gym import Game
from patience_gym.lowlevel import CompiledRules, GameConfig, kernel_of, read_compact, relabel


def plain_inputs(config: GameConfig, compact: np.ndarray, relabels: bool) -> tuple[np.ndarray, np.ndarray]:
    """The default observations, relabelled if asked, and for each row the network's output that goes with each move."""
    if relabels:
        compact, outputs = relabel(config.game, compact)
    else:
        outputs = np.tile(np.arange(len(config.game.moves)), (len(compact), 1))
    return config.reader.widen(compact), outputs


def tuned_size(game: Game) -> int:
    """How many tuned features a move has."""
    return tactics_for(game, "features").move_size(game.playing_rules)


def tuned_features(config: GameConfig, compact: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tuned features of the moves that are worth considering, and each move's index in the flattened masks."""
    game = config.game
    features = np.empty((np.count_nonzero(masks), tuned_size(game)), np.float32)
    indices = np.empty(len(features), np.int64)
    describe_moves = _describing_kernel(game.playing_rules, tactics_for(game, "features"))
    count = describe_moves(compact, masks, config.new_records(1), features, indices)
    return features[:count], indices[:count]


@cache
def _describing_kernel(rules: CompiledRules, tuned: Features) -> Callable[..., int]:
    @kernel_of("the policy")
    def describe_moves(
        compact: np.ndarray, masks: np.ndarray, scratch: np.ndarray, features: np.ndarray, indices: np.ndarray
    ) -> int:
        count = 0
        for row in range(len(compact)):
            read_compact(rules, compact[row], scratch[0])
            for move in range(rules.END + 1):
                if masks[row, move] and tuned.describe_move(rules, scratch[0], move, features[count]):
                    indices[count] = row * (rules.END + 1) + move
                    count += 1
        return count

    return describe_moves
