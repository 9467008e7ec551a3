"""Why a move is refused, in the words of the rule that refused it."""

from collections.abc import Mapping
from typing import Any

from patience_gym import Game, Position
from patience_gym.rules import SHIFT_MANY, Move
from patience_gym.rules.reasons import objection


def explain(game: Game, options: Mapping[str, Any], position: Position, move: Move) -> str:
    reason = None
    if game.definition:
        piles = [place for place in (move.source, move.target) if place is not None and place < game.definition.piles]
        counts = [move.count] if move.kind == SHIFT_MANY else []
        reason = objection(game.definition, options, position, f"can_{move.kind.name}", *piles, *counts)
    return f"{move.name} is not allowed. {reason or 'Type rules to read why, or moves for a list.'}"
