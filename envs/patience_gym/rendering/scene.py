"""What a player sees of a game at one moment."""

from collections.abc import Sequence
from typing import Any

from patience_gym.cards import PACK

Place = int | str  # an index into a position's piles, or one of the next two
STOCK = "stock"
DISCARDS = "discard"


class Scene:
    """The places of a game, and the cards in them. It holds no unseen card, so no picture can show one.

    Args:
        position: A `Position`.
        stock_face_up: Whether the top card of the stock shows.

    Attributes:
        cards: The cards of each place from the bottom up, with None for one that is face down.
        groups: The group of each place that is drawn, such as "pile" or "cell". A group's places lie in this order.
        known_stock: The cards of the stock that have been seen, from the top down.
        spots: Where each pile lies, in widths and heights of a card. It is empty if they lie side by side.
        covered: The piles that another pile covers.
        is_numbered: Whether the piles are labelled with their numbers.
        arrived: The cards that the last move brought to their places.
        departure: The place that the last move took cards from.
        facts: The score and the like, for the caption. Those that are None are left out.
    """

    def __init__(self, position: Any, stock_face_up: bool = False) -> None:
        self.cards: dict[Place, tuple[str | None, ...]] = dict(enumerate(position.piles))
        self.groups: dict[Place, str] = dict.fromkeys(self.cards, "pile")
        for pile, down in enumerate(position.down):
            self.cards[pile] = (None,) * down + position.piles[pile][down:]

        stock = position.stock
        showing = stock[:1] if stock_face_up else ()
        self.known_stock: tuple[str, ...] = stock[: position.seen] or showing
        self.cards[STOCK] = (None,) * (len(stock) - len(showing)) + showing
        self.cards[DISCARDS] = (None,) * (PACK - len(position.cards))
        if stock:
            self.groups[STOCK] = STOCK

        self.spots: Sequence[tuple[float, float]] = ()
        self.covered: set[Place] = set()
        self.is_numbered = True
        self.arrived: set[str | None] = set()
        self.departure: Place | None = None
        self.facts: dict[str, Any] = {"score": None, "stock": len(stock) or None}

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
