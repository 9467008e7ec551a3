"""A position as a person sees it: its scene, where each legal move takes a card, and each move in words."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from patience_gym import Position
from patience_gym.lowlevel import (
    CODES,
    DISCARDS,
    NAMES,
    NONE,
    RUN_KINDS,
    STOCK,
    Action,
    GameConfig,
    Layout,
    Location,
    Place,
    at_position,
    count_moved,
    find_movable,
    scene_of,
)
from patience_gym.rules import (
    DISCARD,
    DRAW,
    PAIR,
    PLAY_STOCK,
    REMOVE,
    RUN_TO_GAP,
    TO_CELL,
    TO_GAP,
    TO_PILE,
)

# A page is sent a layout for each of these widths, in pixels, and scales the one that suits its window.
SCREENS = {"wide": 660, "narrow": 330}

WIDEST_FAN = 3  # cards of the waste

NO_FIT, GOES_ON, IN_A_RUN = range(3)  # how well a card lies on another

_SYMBOLS = dict(zip("CDHS", "♣♦♥♠", strict=True))


def with_symbols(text: str) -> str:
    """Return a text with its cards as they are printed, such as 10♥ for TH."""
    return re.sub(r"\b([2-9TJQKA])([CDHS])\b", lambda card: card[1].replace("T", "10") + _SYMBOLS[card[2]], text)


def as_text(by_card: dict[Location, Any]) -> dict[str, Any]:
    """Return a dict with its cards as a page writes them."""
    return {str(card): value for card, value in by_card.items()}


class Board:
    """Nothing that its methods return depends on an unseen card.

    Args:
        config: The game and its options.
        position: The position to show.
        before: The board before the last move. The cards that have changed places since are marked.

    Attributes:
        names: The name of each card that has been seen, by where it lies.
        turned_up: The names of the cards that the last move showed for the first time.
    """

    def __init__(self, config: GameConfig, position: Position, before: "Board | None" = None) -> None:
        self.config = config
        self.game = config.game
        self.position = position
        self.scene = scene_of(self.game, config.rule_options, position)
        self.names = self.scene.seen
        self._locations = {name: card for card, name in self.names.items()}  # for moves that name a card
        face_down = [name for pile, down in zip(position.piles, position.down, strict=False) for name in pile[:down]]
        self._unseen = Counter([*face_down, *position.stock[len(self.scene.known_stock) :]])
        self.turned_up: list[str] = []
        if before:
            arrived = {card: name for card, name in self.names.items() if before.names.get(card) != name}
            self.scene.arrived = set(arrived)
            self.turned_up = list((Counter(arrived.values()) & (before._unseen - self._unseen)).elements())

    @property
    def unseen(self) -> int:
        """How many cards in play have not been seen."""
        return self._unseen.total()

    def action(self, move: str) -> Action:
        """Return the game's move with this name."""
        return self.game.actions[self.game.moves.index(move)]

    def find(self, written: str) -> Location:
        """Return the card that a page means by a text such as "3:5"."""
        for card in self.names:
            if str(card) == written:
                return card
        raise ValueError("That card is not showing.")

    def fit(self, card: Location, onto: str | None) -> int:
        """Return how well a card would lie on the one with this name."""
        relations = self.game.rules.RELATIONS
        face = CODES[self.names[card]]
        if not onto or not relations.takes[CODES[onto]] >> face & 1:
            return NO_FIT
        return IN_A_RUN if relations.carries[CODES[onto]] >> face & 1 else GOES_ON

    def beneath(self, card: Location) -> str | None:
        """Return the name of the card that this one lies on, if one is face up."""
        return self.names.get(Location(card.place, card.height - 1))

    def in_words(self, place: Place) -> str:
        """Return the sort of place that this is, such as "a cell" or "the waste"."""
        group = self.scene.groups[place]
        return {"pile": "a pile", "cell": "a cell", DISCARDS: "the discards"}.get(group, f"the {group}")

    def routes(self, move: Action) -> dict[Location, list[Place]]:
        """Return each card that can be dragged to make a legal move, with the places where it can be dropped."""
        scene = self.scene
        cards = [self._locations[NAMES[card]] for card in move.cards]
        if move.kind == PAIR:
            first, second = cards
            return {first: [second.place], second: [first.place]}
        if move.kind == TO_PILE:
            return {cards[0]: [cards[1].place]}
        if move.source is not None:
            cards = [scene.locate(move.source, count_moved(scene, self.game.rules.RELATIONS, move))]
        elif scene.top(STOCK) and move.kind in (PLAY_STOCK, DRAW):
            cards = [scene.locate(STOCK)]
        return {card: self._targets(move, card) for card in cards}

    def label(self, move: Action) -> str:
        """Return a legal move in a few words, such as "7♥ to 8♠"."""
        routes = self.routes(move)
        if move.kind == DRAW and not self.position.stock:
            return "turn the waste over"
        if move.kind == DRAW or not routes:
            return "stop" if move.name == "end" else move.name
        card, (target, *_) = next(iter(routes.items()))
        name = self._told_apart(card)
        group = self.scene.groups[target]
        if move.kind == PAIR:
            label = " with ".join(map(self._told_apart, routes))
        elif group == DISCARDS:
            label = f"discard {name}"
        elif group != "pile":
            label = f"{name} to {group}"
        elif self.scene.top(target):
            label = f"{name} to {self._told_apart(self.scene.locate(target))}"
        else:
            label = f"{name} to an empty pile" if move.target is None else f"{name} to pile {move.target + 1}"
        return with_symbols(label)

    def effects(self, move: Action) -> str:
        """Return a sentence that says what a legal move from a pile does beyond its label. It may be empty."""
        routes = self.routes(move)
        if len(routes) != 1:
            return ""
        ((card, targets),) = routes.items()
        scene = self.scene
        if scene.groups[card.place] != "pile":
            return ""
        effects = []
        if move.kind in RUN_KINDS and self._removes_cards(card.place, targets[0], len(scene.cards_from(card))):
            effects.append("takes cards off the table")
        if card.height:
            beneath = self.beneath(card)
            effects.append(f"uncovers {beneath}" if beneath else "turns up a card")
        elif not scene.spots:
            effects.append("empties its pile")
        return f"That {' and '.join(effects)}." if effects else ""

    @property
    def deals_by_hand(self) -> bool:
        """Whether the stock is turned onto a waste, with no shortcuts."""
        return DRAW in self.game.definition.moves and not self._option("shortcuts")

    def as_json(self, legal: Iterable[Action], rooms: dict[Any, float], shows_seen: bool = False) -> dict[str, Any]:
        """Return all that a page needs to draw the board. `rooms` lasts for a game, and is as `Layout` takes it.

        With shortcuts, cards are played from the row of those that have been seen, so that row always shows.
        """
        fanned = min(self._option("cards_drawn"), WIDEST_FAN) if self.deals_by_hand else 1
        lists_known = shows_seen or not self.deals_by_hand
        layouts = {name: Layout(self.scene, width, rooms, fanned, lists_known) for name, width in SCREENS.items()}
        return {
            "layouts": {name: layout.as_json() for name, layout in layouts.items()},
            "pass": self.scene.facts.get("pass"),
            "reach": self._cards_in_reach(),
            "arrived": [str(card) for card in self.names if card in self.scene.arrived],
            "moves": [
                {"name": move.name, "label": self.label(move), "routes": as_text(self.routes(move))}
                for move in legal
                if move.name != "end"
            ],
        }

    def _option(self, name: str) -> Any:
        """Return the value of an option or, if the game has no such option, of its class's attribute."""
        return self.config.rule_options.get(name, getattr(self.game.definition, name))

    def _told_apart(self, card: Location) -> str:
        """Return a card's name, with its place if a copy of it shows in a pile or on the waste."""
        scene = self.scene
        name = self.names[card]
        showing = [one for pile in scene.places_in("pile") for one in scene.cards[pile]]
        showing += map(scene.top, scene.places_in(STOCK, "waste", "reserve"))
        if showing.count(name) < 2:
            return name
        group = scene.groups[card.place]
        return f"{name} (pile {int(card.place) + 1})" if group == "pile" else f"{name} ({group})"

    def _removes_cards(self, source: Place, target: Place, count: int) -> bool:
        relations = self.game.rules.RELATIONS
        with at_position(self.game.definition, relations, self.config.rule_options, self.position) as (rules, table):
            return rules.removes_cards(table, source, target, count)

    def _targets(self, move: Action, card: Location) -> list[Place]:
        """Return the places where a move can put its card."""
        scene = self.scene
        if move.target is not None:
            return [move.target]
        if move.kind in (DISCARD, REMOVE):
            return [DISCARDS]
        if move.kind == DRAW:
            return scene.places_in("waste")
        if move.kind == TO_CELL:
            return [cell for cell in scene.places_in("cell") if not scene.cards[cell]]
        if move.kind in (TO_GAP, RUN_TO_GAP):
            gaps = [pile for pile in scene.places_in("pile") if not scene.cards[pile] and pile not in scene.covered]
            # The move takes the first gap. A page may show it in another only if no rule tells the piles apart.
            return gaps if self.game.rules.ALIKE_PILES and not scene.spots else gaps[:1]
        follows = self.game.rules.RELATIONS.follows
        tops = {place: CODES.get(scene.top(place) or "", NONE) for place in scene.places_in("foundation")}
        return [place for place, top in tops.items() if follows[top] >> CODES[self.names[card]] & 1]

    def _cards_in_reach(self) -> list[str] | None:
        """With shortcuts, return the cards that can be played, among them those that dealing would reach."""
        definition = self.game.definition
        options = self.config.rule_options
        if DRAW not in definition.moves or self.deals_by_hand:
            return None
        relations = self.game.rules.RELATIONS
        with at_position(definition, relations, options, self.position) as (rules, table):
            movable = find_movable(rules, table, relations).singles
        return [str(card) for card, name in self.names.items() if movable >> CODES[name] & 1]
