"""A position as a page draws it: its places, the cards that show, and where each legal move takes a card."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from patience_gym import Position
from patience_gym.lowlevel import CODES, NAMES, PACK, Action, GameConfig, at_position, find_movable, scene_after
from patience_gym.rules import DEAL, DISCARD, DRAW, PAIR, PLAY_STOCK, REMOVE, TO_CELL, TO_GAP, TO_PILE

STOCK, DISCARDS = "stock", "discard"  # the two places that a `Position` does not number
Place = int | str
Route = tuple[str, list[Place]]  # a card, and the places where it may be dropped

_SYMBOLS = dict(zip("CDHS", "♣♦♥♠", strict=True))


def with_symbols(text: str) -> str:
    """Cards as they are printed: 10♥ for TH."""
    return re.sub(r"\b([2-9TJQKA])([CDHS])\b", lambda card: card[1].replace("T", "10") + _SYMBOLS[card[2]], text)


class Board:
    """Nothing that it gives depends on an unseen card."""

    def __init__(self, config: GameConfig, position: Position) -> None:
        self.config, self.game, self.position = config, config.game, position
        self.scene = scene_after(self.game, position, None, 0, (), config.rule_options)
        self.kinds = {action.kind for action in self.game.actions}
        self.groups = ["pile"] * self.scene.pile_count + list(self.scene.extra_places)

    @cached_property
    def places(self) -> dict[str, Place]:
        """Of each card that has been seen and is in play."""
        stock = dict.fromkeys(filter(None, [self.scene.face_up, *self.position.stock[: self.position.seen]]), STOCK)
        return {card: place for place, cards in enumerate(self.scene.shown) for card in cards if card} | stock

    @property
    def piles_can_swap(self) -> bool:
        """Whether two empty piles could change places on the page, and nobody be misled."""
        return bool(self.game.rules.ALIKE_PILES) and not self.scene.spots and not self.has_numbered_piles

    @property
    def has_numbered_piles(self) -> bool:
        return any(action.source is not None or action.target is not None for action in self.game.actions)

    def group_of(self, place: Place) -> str:
        return place if isinstance(place, str) else self.groups[place]

    def top(self, place: Place) -> str | None:
        if isinstance(place, str):
            return self.scene.face_up if place == STOCK else None
        return (self.scene.shown[place] or [None])[-1]

    def routes(self, move: Action) -> list[Route]:
        cards = [NAMES[card] for card in move.cards]
        if move.kind == PAIR:
            return [(card, [self.places[other]]) for card, other in (cards, cards[::-1])]
        if move.kind == DRAW and self.scene.face_up:
            return [(self.scene.face_up, [self.groups.index("waste")])]
        if cards:
            return [(cards[0], self._targets(move))]
        if move.source is None and move.kind != PLAY_STOCK:
            return []
        card = self.position.stock[0] if move.source is None else self.position.piles[move.source][-move.count]
        return [(card, [DISCARDS if move.target is None else move.target])]

    def label(self, move: Action) -> str:
        """A legal move in a few words."""
        if move.kind == DRAW or not (routes := self.routes(move)):
            return move.name
        card, (place, *_) = routes[0]
        if move.kind == PAIR:
            return with_symbols(f"{card} with {routes[1][0]}")
        if isinstance(place, str):
            return with_symbols(f"discard {card}")
        if self.groups[place] != "pile":
            return with_symbols(f"{card} to {self.groups[place]}")
        return with_symbols(f"{card} to {self.top(place) or ('gap' if move.cards else f'pile {place + 1}')}")

    def as_json(self, legal: Iterable[Action], before: "Board | None" = None) -> dict[str, Any]:
        """`before` is the board before the last move, whose cards are marked."""
        scene, stock = self.scene, self.position.stock
        places: list[dict[str, Any]] = [
            {"id": place, "group": group, "cards": cards if group == "pile" else cards[-2:]}
            for place, (group, cards) in enumerate(zip(self.groups, scene.shown, strict=True))
            if group
        ]
        if stock or self.kinds & {DEAL, DRAW, PLAY_STOCK}:
            showing = [scene.face_up] * bool(stock)
            places.insert(0, {"id": STOCK, "group": STOCK, "cards": showing, "count": len(stock)})
        if self.kinds & {DISCARD, PAIR, REMOVE}:
            places.append({"id": DISCARDS, "group": DISCARDS, "cards": [], "count": PACK - len(self.position.cards)})
        return {
            "places": places,
            "spots": scene.spots,
            "numbered": self.has_numbered_piles,
            "pass": scene.pass_number,
            "known": self._known_cards(),
            "arrived": [card for card, place in self.places.items() if before and before.places.get(card) != place],
            "moves": [
                {"name": move.name, "label": self.label(move), "routes": self.routes(move)}
                for move in legal
                if move.name != "end"
            ],
        }

    def _targets(self, move: Action) -> list[Place]:
        if move.kind == REMOVE:
            return [DISCARDS]
        if move.kind == TO_PILE:
            return [self.places[NAMES[move.cards[1]]]]
        piles, relations = self.position.piles, self.game.rules.RELATIONS
        if move.kind == TO_CELL:
            return [place for place in self.scene.group("cell") if not piles[place]]
        if move.kind == TO_GAP:
            filled = sum(1 << place for place, cards in enumerate(piles) if cards)
            gaps = [pile for pile in range(relations.piles) if not (1 << pile | relations.covers[pile]) & filled]
            return [*gaps] if self.piles_can_swap else [gaps[0]]
        tops = {place: CODES[piles[place][-1]] if piles[place] else PACK for place in self.scene.group("foundation")}
        return [place for place, top in tops.items() if relations.follows[top] >> move.cards[0] & 1]

    def _known_cards(self) -> dict[str, Any] | None:
        """The waste and what has been seen of the stock. With shortcuts, those in `reach` may be played from there."""
        if "waste" not in self.groups:
            return None
        waste, stock = self.position.piles[self.groups.index("waste")], self.position.stock[: self.position.seen]
        relations, reach = self.game.rules.RELATIONS, None
        with at_position(self.game.definition, relations, self.config.rule_options, self.position) as (rules, table):
            if rules.shortcuts:
                movable = find_movable(rules, table, relations).singles
                reach = [card for card in waste + stock if movable >> CODES[card] & 1]
        return {"waste": waste, "stock": stock, "reach": reach}
