"""Why a move is refused: the rule that it breaks, in words. The engine decides that it is."""

import re
from collections.abc import Mapping
from typing import Any

from patience_gym import Game, Position
from patience_gym.cards import RANKS

_MOVE = re.compile(r"(s|\d{1,3})>(x|\d{1,3})", re.ASCII)
_FORCED = "A discard is available, and forced_discards puts it first."
_RANK_NAMES = dict(
    zip(
        RANKS,
        ["an ace", *(f"a {n}" for n in range(2, 8)), "an 8", "a 9", "a 10", "a jack", "a queen", "a king"],
        strict=True,
    )
)


def explain_refusal(game: Game, options: Mapping[str, Any], position: Position, legal: list[str], move: str) -> str:
    discards, deals, has_stock = "1>x" in game.moves, "deal" in game.moves, "s>1" in game.moves
    parsed = _MOVE.fullmatch(move)
    if move == "end":
        return "The game is not over yet. Type quit to leave."
    if move == "deal":
        if not deals:
            return "Nothing is dealt in this game."
        return "The stock is empty." if not position.stock else _FORCED
    if not parsed:
        return f"That is not a move. Type one such as {legal[0]}, or help."
    source, target = parsed.groups()
    for pile in (source, target):
        if pile.isdigit() and not 1 <= int(pile) <= len(position.piles):
            return f"There is no pile {pile}: they are numbered 1 to {len(position.piles)}."
    if source == "s" and not has_stock:
        return "This game has no face-up stock card to play."
    if target == "x" and not discards:
        return "Nothing is discarded in this game."
    if source == target:
        return "A card must move to a different pile."
    cards = position.stock[:1] if source == "s" else position.piles[int(source) - 1]
    if not cards:
        return f"Pile {source} is empty."
    if target == "x":
        return _no_discard(position, cards[-1])
    onto = position.piles[int(target) - 1]
    if discards:
        if onto:
            return f"Pile {target} is not empty, and a card may move only to an empty pile."
        if len(cards) == 1 and not options["lone_moves"]:
            return f"{cards[-1]} is its pile's only card, and without lone_moves it stays put."
        return _FORCED
    return _no_build(cards[-1], onto, wraps=has_stock)


def _no_discard(position: Position, card: str) -> str:
    if card[0] == "A":
        return f"Aces are high, so nothing beats {card}: an ace is never discarded."
    same_suit = [pile[-1] for pile in position.piles if pile and pile[-1] != card and pile[-1][1] == card[1]]
    if same_suit:
        return f"{card} needs a higher card of its suit on top of another pile, but {same_suit[0]} is lower."
    return f"{card} needs a higher card of the same suit on top of another pile, and there is none."


def _no_build(card: str, onto: tuple[str, ...], wraps: bool) -> str:
    if not onto:
        return "An empty pile stays empty: nothing may move there."
    if card[0] == "A" and not wraps:
        return f"Aces are low, so {card} has no rank below it to move onto."
    needed = _RANK_NAMES[RANKS[RANKS.index(card[0]) - 1]]
    return f"A card goes only on the rank just below it: {card} needs {needed}, not {onto[-1]}."
