"""Where each place and card of a scene lies. SVG, pixels and the browser's page all draw from this.

    stock waste     foundations     a row of the places that are not piles
    [ ]   [ ]       [ ] [ ] [ ]
    |||||| ||||||||                 the known cards of the waste and the stock
    [ ] [ ] [ ] [ ] [ ] [ ] [ ]     the piles, which come first if the game lays them out in a shape

Lengths are in the pixels of a picture. A page scales them to fit its window.
"""

import math
from collections.abc import Mapping
from itertools import accumulate, groupby
from typing import Any, NamedTuple

from patience_gym.rendering.scene import DISCARDS, REMOVED, STOCK, Place, Scene

CARD_WIDTH = 54
CARD_HEIGHT = 76
PITCH = 60  # from one column to the next
MARGIN = 8
WASTE_FAN = 24  # how much shows of a card of the waste, beside the one that lies on it
KNOWN_PITCH = 16  # the least from one known card to the next
FEWEST_COLUMNS = 4
FIXED_BOTTOM = {1: 480, 2: 768}  # of the piles in a picture of fixed size, by the number of packs

# These lengths stay the same on the screen when a layout is scaled down to fit it.
FAN = 21  # how much shows of a face-up card under another
LABEL = 18
KNOWN_HEIGHT = 30
NARROWEST_COLUMN = {1: 41, 2: 33}  # that a finger can use. The piles of two packs grow too tall to lie in two rows.
NARROWEST_KNOWN = 27

WIDE_SCREEN = 2000  # on which no row of places wraps

_GOALS = "foundation", REMOVED, DISCARDS


class Slot(NamedTuple):
    """Where a place's bottom card lies. Only the stock and the discards have a `count` of their cards."""

    place: Place
    group: str
    x: float
    y: float
    count: int = 0  # type: ignore[assignment]
    is_outlined: bool = True


class Card(NamedTuple):
    """A card and its top left corner. One that is face down has no name."""

    name: str | None
    place: Place
    height: int  # With the place, this is its `Location`.
    x: float
    y: float
    is_covered: bool = False
    squeeze: float = 1  # the share of the usual fan that shows, in a pile that has closed up


class Caption(NamedTuple):
    """A label that is centred above the point (x, y). That of the known cards has no place."""

    text: str
    place: Place | None
    x: float
    y: float


class Layout:
    """A scene laid out from the top down.

    Args:
        scene: What there is to show.
        screen_width: How many pixels wide it will be shown. Rows wrap if their cards would be too small.
        rooms: The height that each row has needed so far in this game, which is updated. No row shrinks, so the cards
            below it stay still. With None, the layout has one size throughout a game, and tall piles close up.
        fanned: How many cards of the waste lie side by side, at most three.
        lists_known: Whether the known cards have their row.

    Attributes:
        slots: One for each place.
        cards: The cards of the places, of `card_size`, in the order in which they are drawn.
        known: The waste and the known part of the stock, as small cards of `known_size`.
        captions: The labels of the places.
    """

    def __init__(
        self, scene: Scene, screen_width: int, rooms: dict[Any, float] | None, fanned: int = 1, lists_known: bool = True
    ) -> None:
        self._scene = scene
        self._screen_width = screen_width
        self._rooms = rooms
        self._fanned = fanned
        self.slots: list[Slot] = []
        self.cards: list[Card] = []
        self.known: list[Card] = []
        self.card_size = (CARD_WIDTH, CARD_HEIGHT)
        self.known_size = (0.0, 0.0)
        self.captions: list[Caption] = []

        room_for_fan = [None] if fanned > 1 else []
        other_places = scene.places_in("reserve", "cell", *_GOALS)
        other_rows = self._in_rows([*scene.places_in(STOCK, "waste"), *room_for_fan, *other_places])
        pile_rows = self._in_rows(scene.places_in("pile"))
        bands = [{pile: (column, 0) for column, pile in enumerate(row)} for row in pile_rows]
        shape = dict(enumerate(scene.spots))
        widths = [_columns_of(shape)] if shape else map(len, pile_rows)
        self._columns = max(FEWEST_COLUMNS, *widths, *map(len, other_rows))
        self.width = (self._columns - 1) * PITCH + CARD_WIDTH + 2 * MARGIN
        self.height: float = MARGIN
        self._stretch = max(self.width / screen_width, 1)  # This makes up for a page's scaling down.

        if shape:
            self._add_piles(shape)
        for row in other_rows:
            self._add_other_places(row)
        if lists_known:
            for waste in scene.places_in("waste"):
                self._add_known_cards(waste)
        if not shape:
            for band in bands:
                self._add_piles(band)

    def as_json(self) -> dict[str, Any]:
        """Return the public attributes, for a page."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def _in_rows(self, places: list[Any]) -> list[list[Any]]:
        """Split places evenly into as few rows as fit the screen."""
        rows = math.ceil(len(places) / (self._screen_width // NARROWEST_COLUMN[self._scene.packs]))
        return [places[len(places) * row // rows : len(places) * (row + 1) // rows] for row in range(rows)]

    def _left_of_row(self, columns: float) -> float:
        return MARGIN + (self._columns - columns) / 2 * PITCH

    def _room_for(self, row: object, needed: float) -> float:
        """Return the most height that a row has needed so far."""
        if self._rooms is None:
            return needed
        key = self._screen_width, row
        self._rooms[key] = max(self._rooms.get(key, 0), needed)
        return self._rooms[key]

    def _add_piles(self, spots: Mapping[int, tuple[float, float]]) -> None:
        scene = self._scene
        left = self._left_of_row(_columns_of(spots))
        top = self.height
        if scene.is_numbered:
            top += LABEL * self._stretch
        offsets = {pile: self._fan_out(pile) for pile in spots}

        # `room` reaches from `top` to the top edge of the lowest card.
        if self._rooms is not None:
            reach = max(row * CARD_HEIGHT + offsets[pile][-1] for pile, (_, row) in spots.items())
            room = self._room_for(len(self.slots), reach)
        elif scene.spots:
            room = max(row for _, row in spots.values()) * CARD_HEIGHT
        else:
            room = FIXED_BOTTOM[scene.packs] - top - CARD_HEIGHT
        self.height = top + room + CARD_HEIGHT + MARGIN

        for pile in sorted(spots, key=lambda pile: spots[pile][1]):
            column, row = spots[pile]
            x = left + column * PITCH
            y = top + row * CARD_HEIGHT
            self.slots.append(Slot(pile, "pile", x, y, is_outlined=not scene.spots))
            if scene.is_numbered:
                number = scene.places_in("pile").index(pile) + 1  # A table may show two piles in each other's places.
                self.captions.append(Caption(str(number), pile, x + CARD_WIDTH / 2, y))
            squeeze = min((top + room - y) / max(offsets[pile][-1], 1), 1)
            cards = scene.cards[pile]
            for index, name in enumerate(cards):
                is_covered = index + 1 < len(cards) or pile in scene.covered
                self.cards.append(Card(name, pile, index, x, y + offsets[pile][index] * squeeze, is_covered, squeeze))

    def _fan_out(self, pile: int) -> list[float]:
        """Return how far below the pile's slot each of its cards lies."""
        fan = FAN * self._stretch
        return list(accumulate((fan if name else fan / 3 for name in self._scene.cards[pile][:-1]), initial=0))

    def _add_other_places(self, row: list[Any]) -> None:
        """Add one row. If there is room, an empty column sets the foundations and the discards apart."""
        scene = self._scene
        sources = [place for place in row if scene.groups.get(place) not in _GOALS]
        if 0 < len(sources) < len(row) < self._columns:
            row.insert(len(sources), None)
        x = self._left_of_row(len(row))
        y = self.height + LABEL * self._stretch
        self.height = y + CARD_HEIGHT + MARGIN

        for group, members in groupby(row, scene.groups.get):
            places = list(members)
            if group:
                text = scene.name_of(group)
                if group == STOCK and scene.top(STOCK):  # Its top card hides the count.
                    text += f" {len(scene.cards[STOCK])}"
                self.captions.append(Caption(text, places[0], x + ((len(places) - 1) * PITCH + CARD_WIDTH) / 2, y))
                for column, place in enumerate(places):
                    self._add_stack(place, x + column * PITCH, y)
            x += len(places) * PITCH

    def _add_stack(self, place: Place, x: float, y: float) -> None:
        """Add a place's top card or its fan, and one more card squarely beneath, which shows during a drag."""
        cards = self._scene.cards[place]
        group = self._scene.groups[place]
        count = len(cards) if place in (STOCK, DISCARDS) else 0
        self.slots.append(Slot(place, group, x, y, count))
        fanned = self._fanned if group == "waste" else 1
        fan_bottom = max(len(cards) - fanned, 0)
        for height in range(max(fan_bottom - 1, 0), len(cards)):
            if cards[height]:
                shift = max(height - fan_bottom, 0) * WASTE_FAN
                self.cards.append(Card(cards[height], place, height, x + shift, y, height + 1 < len(cards)))

    def _add_known_cards(self, waste: int) -> None:
        """Add the waste from the bottom and then the stock from the top, which is their order in the next pass."""
        scene = self._scene
        in_waste = [card for card in scene.seen if card.place == waste]
        in_stock = [scene.locate(STOCK, count + 1) for count in range(len(scene.known_stock))]
        cards = in_waste + in_stock
        span = self.width - 3 * MARGIN  # One margin parts the waste from the stock.
        per_row = int(min(self._screen_width // NARROWEST_KNOWN, span // KNOWN_PITCH))
        rows = math.ceil(len(cards) / per_row) or 1
        if self._rooms is None:
            rows = scene.packs
            per_row = max(per_row, math.ceil(len(cards) / rows))
        pitch = span / per_row
        self.known_size = pitch - 1, KNOWN_HEIGHT * self._stretch
        left = MARGIN + max(per_row - len(cards), 0) * pitch / 2
        row_height = (KNOWN_HEIGHT + LABEL) * self._stretch  # A page puts agents' figures under the cards.
        top = self.height + LABEL * self._stretch
        self.height = top + self._room_for("known", rows) * row_height

        if cards:
            self.captions.append(Caption("waste | seen in the stock", None, self.width / 2, top))
        for index, card in enumerate(cards):
            row, column = divmod(index, per_row)
            x = left + column * pitch
            if index - column < len(in_waste) <= index:
                x += MARGIN
            self.known.append(Card(scene.seen[card], *card, x, top + row * row_height))


def _columns_of(spots: Mapping[int, tuple[float, float]]) -> float:
    return max(column for column, _ in spots.values()) + 1
