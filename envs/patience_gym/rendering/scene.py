"""What a player sees of a game at one moment."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from patience_gym.cards import NAMES, RANKS

Place = int | str  # an index into a position's piles, or the name of another place, such as the next two
STOCK = "stock"
DISCARDS = "discard"
REMOVED = "removed suit"  # the group of places in which each whole suit that has left the table shows its king


class Location(NamedTuple):
    """Where a card lies. A card is known by this, since a game may have several with one name."""

    place: Place
    height: int  # how many cards lie beneath it

    def __str__(self) -> str:
        """As a page writes it."""
        return f"{self.place}:{self.height}"


class Scene:
    """The places of a game, and the cards in them. It holds no unseen card, so no picture can show one.

    Args:
        position: A `Position`.
        stock_face_up: Whether the top card of the stock shows.
        pack: The names of all the game's cards.

    Attributes:
        cards: The cards of each place from the bottom up, with None for one that is face down.
        groups: The group of each place that is drawn, such as "pile" or "cell". A group's places lie in this order.
        known_stock: The cards of the stock that have been seen, from the top down.
        spots: Where each pile lies, in widths and heights of a card. It is empty if they lie side by side.
        covered: The piles that another pile covers.
        is_numbered: Whether the piles are labelled with their numbers.
        packs: How many packs the game has.
        arrived: Where the cards lie that the last move brought to their places.
        departure: The place that the last move took cards from.
        facts: The score and the like, for the caption. Those that are None are left out.
    """

    def __init__(self, position: Any, stock_face_up: bool = False, pack: Sequence[str] = NAMES) -> None:
        self.cards: dict[Place, tuple[str | None, ...]] = dict(enumerate(position.piles))
        self.groups: dict[Place, str] = dict.fromkeys(self.cards, "pile")
        for pile, down in enumerate(position.down):
            self.cards[pile] = (None,) * down + position.piles[pile][down:]

        stock = position.stock
        showing = stock[:1] if stock_face_up else ()
        self.known_stock: tuple[str, ...] = stock[: position.seen] or showing
        self.cards[STOCK] = (None,) * (len(stock) - len(showing)) + showing
        self._pack = pack
        self._out_of_play = Counter(pack) - Counter(position.cards)
        self.cards[DISCARDS] = (None,) * self._out_of_play.total()
        if stock:
            self.groups[STOCK] = STOCK

        self.spots: Sequence[tuple[float, float]] = ()
        self.covered: set[Place] = set()
        self.is_numbered = True
        self.packs = len(pack) // len(NAMES)
        self.arrived: set[Location] = set()
        self.departure: Place | None = None
        self.facts: dict[str, Any] = {"score": None, "stock": len(stock) or None}

    def add_removed_suits(self) -> None:
        """Add a place for each suit of the pack. The caption counts any other cards that are out of play."""
        left = self._out_of_play.copy()
        for number, king in enumerate(sorted(name for name in self._pack if name[0] == "K"), 1):
            suit = Counter(rank + king[1] for rank in RANKS)
            place = f"suit {number}"
            self.groups[place] = REMOVED
            self.cards[place] = ()
            if suit <= left:
                self.cards[place] = (king,)
                left -= suit
        self.facts["discarded"] = left.total() or None

    @cached_property
    def seen(self) -> dict[Location, str]:
        """The name of each card that is face up, or known in the stock."""
        names: dict[Location, str] = {}
        for place, cards in self.cards.items():
            names |= {Location(place, height): name for height, name in enumerate(cards) if name}
        return names | {self.locate(STOCK, count): name for count, name in enumerate(self.known_stock, 1)}

    @property
    def caption(self) -> str:
        return "   ".join(f"{name} {value}" for name, value in self.facts.items() if value is not None)

    def places_in(self, *groups: str) -> list[Any]:
        """Return the places of these groups, one group after another."""
        return [place for group in groups for place, own in self.groups.items() if own == group]

    def name_of(self, group: str) -> str:
        """Return what a group is called on a label, such as "waste" or "cells"."""
        is_plural = group == DISCARDS or len(self.places_in(group)) > 1
        return f"{group}s" if is_plural else group

    def top(self, place: Place) -> str | None:
        """Return the top card of a place, if one is face up."""
        cards = self.cards[place]
        return cards[-1] if cards else None

    def locate(self, place: Place, count: int = 1) -> Location:
        """Return where the lowest of so many top cards lies."""
        return Location(place, len(self.cards[place]) - count)

    def cards_from(self, card: Location) -> list[Location]:
        """Return a card and those that lie on it."""
        return [Location(card.place, height) for height in range(card.height, len(self.cards[card.place]))]
