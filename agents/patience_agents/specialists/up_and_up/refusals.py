"""Up and Up: refusals that name the cards."""

from collections.abc import Mapping
from typing import Any

from patience_gym import Game, Position
from patience_gym.lowlevel import RANKS
from patience_gym.rules import Move

_RANK_NAMES = "an ace", *(f"a {n}" for n in range(2, 8)), "an 8", "a 9", "a 10", "a jack", "a queen", "a king"


def explain(game: Game, options: Mapping[str, Any], position: Position, move: Move) -> str:
    card = position.stock[0] if move.source is None else position.piles[move.source][-1]
    onto = position.piles[move.target or 0]
    if not onto:
        return "An empty pile stays empty: nothing may move there."
    if card[0] == "A" and not game.rules.STOCK_FACE_UP:
        return f"Aces are low, so {card} has no rank below it to move onto."
    needed = _RANK_NAMES[RANKS.index(card[0]) - 1]
    return f"A card goes only on the rank just below it: {card} needs {needed}, not {onto[-1]}."
