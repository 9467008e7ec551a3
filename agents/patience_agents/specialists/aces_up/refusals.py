"""Aces Up: refusals that name the cards."""

from collections.abc import Mapping
from typing import Any

from patience_agents.search import refusals
from patience_gym import Game, Position
from patience_gym.rules import Move


def explain(game: Game, options: Mapping[str, Any], position: Position, move: Move) -> str:
    if move.target is not None and position.piles[move.target]:
        return f"Pile {move.target + 1} is not empty, and a card may move only to an empty pile."
    if move.source is None or move.target is not None:
        return refusals.explain(game, options, position, move)
    card = position.piles[move.source][-1]
    if card[0] == "A":
        return f"Aces are high, so nothing beats {card}: an ace is never discarded."
    same_suit = [pile[-1] for pile in position.piles if pile and pile[-1] != card and pile[-1][1] == card[1]]
    if same_suit:
        return f"{card} needs a higher card of its suit on top of another pile, but {same_suit[0]} is lower."
    return f"{card} needs a higher card of the same suit on top of another pile, and there is none."
