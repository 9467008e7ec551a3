"""Counting the cards that compact observations do not show."""

import numpy as np

from patience_gym import Game
from patience_gym.lowlevel import UNSEEN


def count_unseen(game: Game, compact: np.ndarray) -> np.ndarray:
    """For each row, the cards that are face down or in an unseen part of the stock."""
    first = game.rules.PLACES
    return np.count_nonzero(compact[:, first : first + game.rules.CODE_COUNT] == UNSEEN, axis=1)


def count_face_down(game: Game, compact: np.ndarray) -> np.ndarray:
    """For each row, the cards that are face down in the piles."""
    first = face_down_column(game)
    return compact[:, first : first + game.rules.PLACES].sum(axis=1, dtype=np.int64)


def face_down_column(game: Game) -> int:
    """Where each place's count of face-down cards begins: after the top cards, the cards and the stock's two bytes."""
    return game.rules.PLACES + game.rules.CODE_COUNT + 2
