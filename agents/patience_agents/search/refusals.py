"""Why a move is refused, in the words of the rule that refused it."""

from collections.abc import Mapping
from typing import Any

from patience_gym import Game, Position
from patience_gym.lowlevel import objection
from patience_gym.rules import Move


def explain(game: Game, options: Mapping[str, Any], position: Position, move: Move) -> str:
    arguments = move.arguments(game.definition.piles)
    reason = objection(game.definition, options, position, f"can_{move.kind.name}", *arguments)
    return f"{move.name} is not allowed. {reason or 'The rules say why.'}"
