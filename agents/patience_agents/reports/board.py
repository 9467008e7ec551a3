"""A position as a person sees it: its scene, where each legal move takes a card, and each move in words."""

import re
from collections.abc import Iterable
from typing import Any

from patience_gym import Position
from patience_gym.lowlevel import (
    CODES,
    DISCARDS,
    NAMES,
    NONE,
    STOCK,
    Action,
    GameConfig,
    Layout,
    Place,
    at_position,
    find_movable,
    scene_of,
)
from patience_gym.rules import DEAL, DRAW, PAIR, PLAY_STOCK, REMOVE, RESIGN, TO_CELL, TO_GAP, TO_PILE

# A page is sent a layout for each of these widths, in pixels, and scales the one that suits its window.
SCREENS = {"wide": 660, "narrow": 330}

WIDEST_FAN = 3  # cards of the waste

_SYMBOLS = dict(zip("CDHS", "♣♦♥♠", strict=True))


def with_symbols(text: str) -> str:
    """Return a text with its cards as they are printed, such as 10♥ for TH."""
    return re.sub(r"\b([2-9TJQKA])([CDHS])\b", lambda card: card[1].replace("T", "10") + _SYMBOLS[card[2]], text)


class Board:
    """Nothing that its methods return depends on an unseen card.

    Args:
        config: The game and its options.
        position: The position to show.
        before: The board before the last move. The cards that have changed places since are marked.

    Attributes:
        places: The place of each card that has been seen and is in play.
    """

    def __init__(self, config: GameConfig, position: Position, before: "Board | None" = None) -> None:
        self.config = config
        self.game = config.game
        self.position = position
        self.scene = scene_of(self.game, config.rule_options, position)
        self.places = {card: place for place, cards in self.scene.cards.items() for card in cards if card}
        self.places |= dict.fromkeys(self.scene.known_stock, STOCK)
        if before:
            self.scene.arrived = {card for card, place in self.places.items() if before.places.get(card) != place}

    def action(self, move: str) -> Action:
        """Return the game's move with this name."""
        return self.game.actions[self.game.moves.index(move)]

    def cards_from(self, card: str) -> tuple[Any, ...]:
        """Return a card and, if it is in a pile, those that lie on it."""
        place = self.places[card]
        cards = self.scene.cards[place]
        return cards[cards.index(card) :] if self.scene.groups[place] == "pile" else (card,)

    def in_words(self, place: Place) -> str:
        """Return the sort of place that this is, such as "a cell" or "the waste"."""
        group = self.scene.groups[place]
        return {"pile": "a pile", "cell": "a cell", DISCARDS: "the discards"}.get(group, f"the {group}")

    def routes(self, move: Action) -> dict[str, list[Place]]:
        """Return each card that can be dragged to make a legal move, with the places where it can be dropped."""
        names = [NAMES[card] for card in move.cards]
        if move.kind == PAIR:
            first, second = names
            return {first: [self.places[second]], second: [self.places[first]]}
        if names:
            return {names[0]: self._targets(move)}
        target = DISCARDS if move.target is None else move.target
        if move.source is not None:
            return {self.position.piles[move.source][-move.count]: [target]}
        showing = self.scene.top(STOCK)
        if showing and move.kind in (PLAY_STOCK, DRAW):
            return {showing: self.scene.places_in("waste") if move.kind == DRAW else [target]}
        return {}

    def label(self, move: Action) -> str:
        """Return a legal move in a few words, such as "7♥ to 8♠"."""
        routes = self.routes(move)
        if move.kind == DRAW and not self.position.stock:
            return "turn the waste over"
        if move.kind == DRAW or not routes:
            return "stop" if move.name == "end" else move.name
        card, places = next(iter(routes.items()))
        group = self.scene.groups[places[0]]
        if move.kind == PAIR:
            label = " with ".join(routes)
        elif group == DISCARDS:
            label = f"discard {card}"
        elif group != "pile":
            label = f"{card} to {group}"
        else:
            pile = "an empty pile" if move.target is None else f"pile {move.target + 1}"
            label = f"{card} to {self.scene.top(places[0]) or pile}"
        return with_symbols(label)

    def describe(self, move: Action) -> str:
        """Return a sentence that says what a legal move does."""
        routes = self.routes(move)
        if move.kind in (PAIR, REMOVE):
            return f"That removes {' and '.join(routes)}."
        if move.kind == DRAW and not self.position.stock:
            return "That turns the waste over."
        if move.kind in (DEAL, DRAW):
            return "That deals from the stock."
        if not routes:
            return "That gives up." if move.kind == RESIGN else "That ends the game."

        scene = self.scene
        card, (target, *_) = next(iter(routes.items()))
        run = self.cards_from(card)
        cards = " ".join(run)
        if target == DISCARDS:
            deed = f"discards {cards}"
        elif scene.groups[target] != "pile":
            deed = f"moves {cards} to {self.in_words(target)}"
        elif scene.cards[target]:
            deed = f"puts {cards} on {scene.top(target) or 'a face-down card'}"
        else:
            deed = f"moves {cards} to an empty pile"

        source = self.places[card]
        if scene.groups[source] != "pile":
            return f"That {deed}, from {self.in_words(source)}."
        left = scene.cards[source][: -len(run)]
        if not left:
            return f"That {deed}." if scene.spots else f"That {deed}, and leaves a gap."
        return f"That {deed}, and uncovers {left[-1]}." if left[-1] else f"That {deed}, and turns up a card."

    @property
    def deals_by_hand(self) -> bool:
        """Whether the stock is turned onto a waste, with no shortcuts."""
        return DRAW in self.game.definition.moves and not self._setting("shortcuts")

    def as_json(self, legal: Iterable[Action], rooms: dict[Any, float], shows_seen: bool = False) -> dict[str, Any]:
        """Return all that a page needs to draw the board. `rooms` lasts for a game, and is as `Layout` takes it.

        With shortcuts, cards are played from the row of those that have been seen, so that row always shows.
        """
        fanned = min(self._setting("cards_drawn"), WIDEST_FAN) if self.deals_by_hand else 1
        lists_known = shows_seen or not self.deals_by_hand
        layouts = {name: Layout(self.scene, width, rooms, fanned, lists_known) for name, width in SCREENS.items()}
        return {
            "layouts": {name: layout.as_json() for name, layout in layouts.items()},
            "pass": self.scene.facts.get("pass"),
            "reach": self._cards_in_reach(),
            "arrived": [card for card in self.places if card in self.scene.arrived],
            "moves": [
                {"name": move.name, "label": self.label(move), "routes": self.routes(move)}
                for move in legal
                if move.name != "end"
            ],
        }

    def _setting(self, name: str) -> Any:
        """Return a setting of the game's class, which may be an option."""
        return self.config.rule_options.get(name, getattr(self.game.definition, name))

    def _targets(self, move: Action) -> list[Place]:
        """Return the places where a move that names a card can put it."""
        scene = self.scene
        if move.kind == REMOVE:
            return [DISCARDS]
        if move.kind == TO_PILE:
            return [self.places[NAMES[move.cards[1]]]]
        if move.kind == TO_CELL:
            return [cell for cell in scene.places_in("cell") if not scene.cards[cell]]
        if move.kind == TO_GAP:
            gaps = [pile for pile in scene.places_in("pile") if not scene.cards[pile] and pile not in scene.covered]
            # The move takes the first gap. A page may show it in another only if nothing tells the piles apart.
            are_alike = self.game.rules.ALIKE_PILES and not scene.spots and not scene.is_numbered
            return gaps if are_alike else gaps[:1]
        follows = self.game.rules.RELATIONS.follows
        tops = {place: CODES.get(scene.top(place) or "", NONE) for place in scene.places_in("foundation")}
        return [place for place, top in tops.items() if follows[top] >> move.cards[0] & 1]

    def _cards_in_reach(self) -> list[str] | None:
        """With shortcuts, return the cards that can be played, among them those that dealing would reach."""
        definition = self.game.definition
        options = self.config.rule_options
        if DRAW not in definition.moves or self.deals_by_hand:
            return None
        relations = self.game.rules.RELATIONS
        with at_position(definition, relations, options, self.position) as (rules, table):
            movable = find_movable(rules, table, relations).singles
        return [card for card in self.places if movable >> CODES[card] & 1]
