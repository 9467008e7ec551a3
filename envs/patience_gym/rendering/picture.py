"""A scene's layout as shapes, which become SVG or pixels."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from patience_gym.rendering.layout import CARD_HEIGHT, CARD_WIDTH, MARGIN, WIDE_SCREEN, Card, Layout
from patience_gym.rendering.scene import STOCK, Scene
from patience_gym.rendering.shapes import Box, Label, Pip, Shape

FELT = "#1d6b47"
MARKING = "#5fa283"
PALE = "#e8f3ec"
GOLD = "#ffc933"
FACE = "#fffdf7"
EDGE = "#5d6660"
BACK = "#27488f"
BACK_LINE = "#b9c8ea"
BLACK = "#16181d"
RED = "#c4161c"

FOOTER = 24  # the height of the caption
BANNER = 28  # the height of a banner
USUAL_CAPTION = 37  # letters; allowing for so many keeps the text at one size throughout a game


class Picture(NamedTuple):
    width: int
    height: int
    shapes: list[Shape]


def draw(scene: Scene, fixed_size: bool, banner: str = "") -> Picture:
    """Return a picture of the scene, above any banner. With `fixed_size`, every picture of a game has the same size."""
    layout = Layout(scene, WIDE_SCREEN, None if fixed_size else {})
    width = round(layout.width)
    height = round(layout.height + FOOTER)
    # A narrow picture has smaller text, so that its caption fits even in a font as wide as 0.6 em a letter.
    text_size = min(14, width // (0.6 * max(len(scene.caption), USUAL_CAPTION)))
    caption = Label(width / 2, height - MARGIN - 2, text_size, scene.caption, PALE)
    shapes = [*_places(scene, layout), *_cards(scene, layout), caption]
    if banner:
        shapes.append(Box(MARGIN, height, width - 2 * MARGIN, BANNER, GOLD))
        shapes.append(Label(width / 2, height + 19, 15, banner, BLACK))
        height += BANNER + MARGIN
    return Picture(width, height, shapes)


def _places(scene: Scene, layout: Layout) -> Iterator[Shape]:
    for text, place, x, y in layout.captions:
        ink = PALE
        if place is not None and place == scene.departure:
            yield Box(x - CARD_WIDTH / 2, y - 19, CARD_WIDTH, 16, GOLD)
            ink = BLACK
        yield Label(x, y - 7, 11, text, ink)
    for place, _, x, y, count, is_outlined in layout.slots:
        if place == STOCK and count:
            yield from _back(x, y)
        elif is_outlined:
            yield Box(x, y, CARD_WIDTH, CARD_HEIGHT, None, MARKING, 1.5)
        if count:
            yield Label(x + CARD_WIDTH / 2, y + 44, 18, str(count), FACE)


def _cards(scene: Scene, layout: Layout) -> Iterator[Shape]:
    for card in layout.cards:
        if (card.place, card.height) in scene.arrived:
            yield Box(card.x - 3, card.y - 3, CARD_WIDTH + 6, CARD_HEIGHT + 6, GOLD)
        yield from _card(card)
    width, height = layout.known_size
    for name, _, _, x, y, *_ in layout.known:
        rank, suit, ink = _marks(name)
        yield Box(x, y, width, height, FACE, EDGE)
        yield Label(x + width / 2, y + 13, 11, rank, ink)
        yield Pip(x + width / 2, y + 22, 11, suit, ink)


def _card(card: Card) -> list[Shape]:
    name, _, _, x, y, is_covered, squeeze = card
    if name is None:
        return _back(x, y)
    rank, suit, ink = _marks(name)
    scale = squeeze if is_covered else 1  # The marks fit the strip that shows.
    shapes: list[Shape] = [
        Box(x, y, CARD_WIDTH, CARD_HEIGHT, FACE, EDGE),
        Label(x + 13, y + 16 * scale, 16 * scale, rank, ink),
        Pip(x + CARD_WIDTH - 12, y + 10.5 * scale, 13 * scale, suit, ink),
    ]
    if not is_covered:
        shapes.append(Pip(x + CARD_WIDTH / 2, y + 47, 32, suit, ink))
    return shapes


def _back(x: float, y: float) -> list[Shape]:
    return [
        Box(x, y, CARD_WIDTH, CARD_HEIGHT, BACK, FACE, 1.5),
        Box(x + 6, y + 6, CARD_WIDTH - 12, CARD_HEIGHT - 12, None, BACK_LINE),
    ]


def _marks(name: Any) -> tuple[str, str, str]:
    """Return a card's rank as it is printed, its suit and its colour."""
    rank, suit = name
    return rank.replace("T", "10"), suit, RED if suit in "DH" else BLACK
