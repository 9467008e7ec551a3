"""Where everything on the table goes. SVG and pixels are both drawn from this."""

from patience_gym.rendering.shapes import Box, Label, Picture, Pip
from patience_gym.rendering.spread import Spread

CARD_WIDTH, CARD_HEIGHT, FAN = 52, 72, 21
PITCH, APART, MARGIN, HEADER, FOOTER = 60, 12, 14, 30, 34
NARROWEST = 332  # as with four piles, so that the caption fits
FIXED_HEIGHT = 400  # thirteen cards fit at full spread; taller piles close up

FELT, MARKING, PALE, GOLD = "#1d6b47", "#4c9170", "#e8f3ec", "#ffc933"
FACE, EDGE, BACK, BACK_LINE = "#fffdf7", "#5d6660", "#27488f", "#b9c8ea"
INKS = {"C": "#16181d", "S": "#16181d", "D": "#c4161c", "H": "#c4161c"}

Shapes = list[Box | Pip | Label]


def lay_out(scene: Spread, fixed_size: bool) -> Picture:
    piles, stock = scene.shown, scene.position.stock
    tallest = max([1, *map(len, piles)])
    height = FIXED_HEIGHT if fixed_size else HEADER + (tallest - 1) * FAN + CARD_HEIGHT + FOOTER
    room = height - HEADER - CARD_HEIGHT - FOOTER
    shapes: Shapes = [Label(MARGIN, height - 11, 14, scene.caption, PALE)]

    x = MARGIN
    for index, (name, pile) in enumerate(zip(scene.names, piles, strict=True)):
        x += APART * (not name.isdigit())
        fan = min(FAN, room / max(len(pile) - 1, 1))
        shapes += _place(x, name, marked=index == scene.departure)
        for depth, card in enumerate(pile):
            shapes += draw_card(x, HEADER + depth * fan, card, depth == len(pile) - 1, scene.has_arrived(index, depth))
        x += PITCH

    x += APART
    if stock:
        shapes += _place(x, "stock", marked=scene.drew)
        shapes += (
            draw_card(x, HEADER, scene.face_up, True, False) if scene.face_up else draw_back(x, HEADER, len(stock))
        )
    return Picture(max(x + CARD_WIDTH + MARGIN, NARROWEST), height, FELT, shapes)


def _place(x: float, name: str, marked: bool) -> Shapes:
    """A pile's name and outline. The name is on a tab if the last move took a card from there."""
    inset = 5 if len(name) <= len("stock") else -4
    tab: Shapes = [Box(x + inset, 7, CARD_WIDTH - 2 * inset, 18, GOLD)] if marked else []
    label = Label(x + CARD_WIDTH / 2, 21, 13, name, INKS["S"] if marked else PALE, centred=True)
    return [*tab, label, draw_outline(x, HEADER)]


def draw_outline(x: float, y: float) -> Box:
    return Box(x, y, CARD_WIDTH, CARD_HEIGHT, None, MARKING, 1.5)


def draw_card(x: float, y: float, card: str | None, on_top: bool, marked: bool) -> Shapes:
    if card is None:
        return draw_back(x, y, 0)
    rank, suit, ink = card[0].replace("T", "10"), card[1], INKS[card[1]]
    halo: Shapes = [Box(x - 3, y - 3, CARD_WIDTH + 6, CARD_HEIGHT + 6, GOLD)] if marked else []
    centre: Shapes = [Pip(x + CARD_WIDTH / 2, y + 45, 31, suit, ink)] if on_top else []
    corner: Shapes = [Label(x + 5, y + 16, 16, rank, ink), Pip(x + CARD_WIDTH - 12, y + 10.5, 13, suit, ink)]
    return [*halo, Box(x, y, CARD_WIDTH, CARD_HEIGHT, FACE, EDGE), *corner, *centre]


def draw_back(x: float, y: float, cards: int) -> Shapes:
    return [
        Box(x, y, CARD_WIDTH, CARD_HEIGHT, BACK, FACE, 1.5),
        Box(x + 6, y + 6, CARD_WIDTH - 12, CARD_HEIGHT - 12, None, BACK_LINE),
        *[Label(x + CARD_WIDTH / 2, y + 42, 18, str(cards), FACE, centred=True)] * (cards > 0),
    ]
