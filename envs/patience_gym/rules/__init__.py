"""All that a game is written with: `Rules`, the kinds of move, the table, and the words for cards."""

from patience_gym.jit.mistakes import RulesError
from patience_gym.rules.base import Option, Rules
from patience_gym.rules.moves import (
    BUILD,
    DEAL,
    DISCARD,
    PLAY_STOCK,
    RELEASE,
    RESERVE,
    SHIFT,
    SHIFT_MANY,
    Move,
)
from patience_gym.rules.record import rank, suit
from patience_gym.rules.table import Table
from patience_gym.rules.words import ACE, JACK, KING, QUEEN, card_named, high_rank, is_red, rank_above

__all__ = [
    "ACE",
    "BUILD",
    "DEAL",
    "DISCARD",
    "JACK",
    "KING",
    "PLAY_STOCK",
    "QUEEN",
    "RELEASE",
    "RESERVE",
    "SHIFT",
    "SHIFT_MANY",
    "Move",
    "Option",
    "Rules",
    "RulesError",
    "Table",
    "card_named",
    "high_rank",
    "is_red",
    "rank",
    "rank_above",
    "suit",
]
