"""Why a typed move is refused. The engine decides that it is."""

import re
from typing import Any

from patience_agents.practice.card_moves import explain_card_move
from patience_agents.specialists import tactics_for
from patience_gym import Game, Position
from patience_gym.lowlevel import CODES, GameConfig
from patience_gym.rules import (
    DEAL,
    PAIR,
    PLAY_STOCK,
    REMOVE,
    RESERVE,
    TO_CELL,
    TO_FOUNDATION,
    TO_GAP,
    TO_PILE,
    CardMove,
)

_TYPED = re.compile(r"([srf]|\d{1,3})>([xrf]|\d{1,3})(?::\d{1,3})?", re.ASCII)
_LACKING = {
    "s": "This game has no face-up stock card to play.",
    "x": "Nothing is discarded in this game.",
    "r": "This game has no reserve.",
    "f": "This game has no foundation.",
}
_CARD = r"[2-9ATJQK][CDHS]"
_CARD_MOVE = re.compile(rf"({_CARD})(?:([>+])({_CARD})|>(f|gap|cell|x))")
_CARD_KINDS = {
    ">": (TO_PILE, "In this game no card is put on another by name."),
    "+": (PAIR, "This game has no pairs."),
    "f": (TO_FOUNDATION, _LACKING["f"]),
    "gap": (TO_GAP, "In this game nothing is moved to a gap by name."),
    "cell": (TO_CELL, "This game has no cells."),
    "x": (REMOVE, "No card is removed alone in this game."),
}


def _card_move_named(name: str) -> CardMove | None:
    """The move with this standard name, if it names cards. No game need have it."""
    if not (parsed := _CARD_MOVE.fullmatch(name)):
        return None
    cards = [CODES[card] for card in parsed.group(1, 3) if card]
    kind = _CARD_KINDS[parsed[2] or parsed[4]][0]
    return CardMove(kind, *cards)


def explain_refusal(config: GameConfig, position: Position, legal: list[str], move: str) -> str:
    """`move` is as `read_move` returned it."""
    game = config.game
    if move == "end":
        return "The game is not over yet. Type quit to leave."
    named = game.actions[game.moves.index(move)] if move in game.moves else _card_move_named(move)
    if isinstance(named, CardMove) and any(isinstance(action, CardMove) for action in game.actions):
        if any(action.kind == named.kind for action in game.actions):
            return explain_card_move(config, position, named)
        return dict(_CARD_KINDS.values())[named.kind]
    if move not in game.moves:
        return _not_a_move(game, move) or f"That is not a move. Type one such as {legal[0]}, or help."
    action: Any = named
    if action.kind in (DEAL, PLAY_STOCK) and not position.stock:
        return "The stock is empty."
    if action.source is not None and (cards := len(position.piles[action.source])) < action.count:
        place = f"Pile {action.source + 1}" if action.source < _piles(game) else "The reserve"
        return f"{place} has fewer than {action.count} cards." if cards else f"{place} is empty."
    if action.source is not None and position.down and cards - position.down[action.source] < action.count:
        return "A face-down card cannot move."
    if action.kind == RESERVE and position.piles[_piles(game)]:
        return "The reserve holds one card, and is full."
    return tactics_for(game, "refusals").explain(game, config.rule_options, position, action)


def _not_a_move(game: Game, typed: str) -> str | None:
    if typed == "deal":
        return "Nothing is dealt in this game."
    if not (parsed := _TYPED.fullmatch(typed)) or any(move.cards for move in game.actions):
        return None
    for place in parsed.groups():
        if place.isdigit() and not 1 <= int(place) <= _piles(game):
            return f"There is no pile {place}: they are numbered 1 to {_piles(game)}."
        if place in _LACKING and not any(place in move.kind.notation.split(">") for move in game.actions):
            return _LACKING[place]
    return "A card must move to a different pile." if parsed[1] == parsed[2] else None


def _piles(game: Game) -> int:
    return game.rules.PLACES - len(game.rules.EXTRA_PLACES)
