"""Why a typed move is refused. The engine decides that it is."""

import re

from patience_agents.tactics import tactics_for
from patience_gym import Game, Position
from patience_gym.config import GameConfig
from patience_gym.rules import DEAL, PLAY_STOCK, RESERVE

_TYPED = re.compile(r"([srf]|\d{1,3})>([xrf]|\d{1,3})(?::\d{1,3})?", re.ASCII)
_LACKING = {
    "s": "This game has no face-up stock card to play.",
    "x": "Nothing is discarded in this game.",
    "r": "This game has no reserve.",
    "f": "This game has no foundation.",
}


def explain_refusal(config: GameConfig, position: Position, legal: list[str], move: str) -> str:
    game = config.game
    if move == "end":
        return "The game is not over yet. Type quit to leave."
    if move not in game.moves:
        return _not_a_move(game, move) or f"That is not a move. Type one such as {legal[0]}, or help."
    action = game.actions[game.moves.index(move)]
    if action.kind in (DEAL, PLAY_STOCK) and not position.stock:
        return "The stock is empty."
    if action.source is not None and (cards := len(position.piles[action.source])) < action.count:
        place = f"Pile {action.source + 1}" if action.source < _piles(game) else "The reserve"
        return f"{place} has fewer than {action.count} cards." if cards else f"{place} is empty."
    if action.kind == RESERVE and position.piles[_piles(game)]:
        return "The reserve holds one card, and is full."
    return tactics_for(game, "refusals").explain(game, config.rule_options, position, action)


def _not_a_move(game: Game, typed: str) -> str | None:
    if typed == "deal":
        return "Nothing is dealt in this game."
    if not (parsed := _TYPED.fullmatch(typed)):
        return None
    for place in parsed.groups():
        if place.isdigit() and not 1 <= int(place) <= _piles(game):
            return f"There is no pile {place}: they are numbered 1 to {_piles(game)}."
        if place in _LACKING and not any(place in move.kind.notation.split(">") for move in game.actions):
            return _LACKING[place]
    return "A card must move to a different pile." if parsed[1] == parsed[2] else None


def _piles(game: Game) -> int:
    return game.rules.PILES - len(game.rules.EXTRA_PLACES)
