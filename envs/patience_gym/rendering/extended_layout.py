"""Where everything goes on the extended table: the piles, a row of the other places, and the known stock."""

from itertools import groupby

from patience_gym.rendering.layout import (
    CARD_HEIGHT,
    CARD_WIDTH,
    EDGE,
    FACE,
    FAN,
    FELT,
    FOOTER,
    GOLD,
    INKS,
    MARGIN,
    NARROWEST,
    PALE,
    PITCH,
    Shapes,
    draw_back,
    draw_card,
    draw_outline,
)
from patience_gym.rendering.shapes import Box, Label, Picture, Pip
from patience_gym.rendering.spread import Spread

DOWN_FAN, LABEL, BETWEEN = 7, 24, 14
SMALL_WIDTH, SMALL_HEIGHT = 17, 32
FIXED_ROOM = 366  # for the piles; taller ones close up


def lay_out_extended(scene: Spread, fixed_size: bool) -> Picture:
    piles, left, right = scene.shown[: scene.pile_count], _left_of_row(scene), scene.group("foundation")
    spots = scene.spots or [(pile, 0) for pile in range(len(piles))]
    columns = max(max(x for x, _ in spots) + 1, len(left) + len(right))
    width = max(round(2 * MARGIN + (columns - 1) * PITCH + CARD_WIDTH), NARROWEST + PITCH)
    reaches = [y * CARD_HEIGHT + _offsets(pile)[-1] + CARD_HEIGHT for pile, (_, y) in zip(piles, spots, strict=True)]
    room = max(reaches)
    if fixed_size:
        room = (max(y for _, y in spots) + 1) * CARD_HEIGHT if scene.spots else FIXED_ROOM
    row_height = LABEL + CARD_HEIGHT + BETWEEN if left or right else MARGIN
    row_y, piles_y = (MARGIN + room + LABEL, MARGIN) if scene.spots else (LABEL, row_height)

    shapes: Shapes = []
    for index in sorted(range(len(piles)), key=lambda pile: spots[pile][1]):
        x, y = MARGIN + spots[index][0] * PITCH, piles_y + spots[index][1] * CARD_HEIGHT
        offsets = _offsets(piles[index])
        squeeze = min((piles_y + room - y - CARD_HEIGHT) / max(offsets[-1], 1), 1)
        is_overlapped = any(
            cards and abs(its_x - spots[index][0]) < 1 and 0 < its_y - spots[index][1] < 1
            for cards, (its_x, its_y) in zip(piles, spots, strict=True)
        )
        shapes += [] if scene.spots else [draw_outline(x, y)]
        for height, card in enumerate(piles[index]):
            top = y + offsets[height] * squeeze
            if height == len(piles[index]) - scene.arrivals.get(index, 0):
                shapes.append(
                    Box(x - 3, top - 3, CARD_WIDTH + 6, y + offsets[-1] * squeeze - top + CARD_HEIGHT + 6, GOLD)
                )
            shapes += draw_card(x, top, card, height == len(piles[index]) - 1 and not is_overlapped, False)
    first_right = len(left) if len(right) == 1 else columns - len(right)
    row = [*enumerate(left), *((first_right + at, place) for at, place in enumerate(right))]
    shapes += _row_of_places(scene, [(MARGIN + column * PITCH, place) for column, place in row], row_y)

    bottom = round(row_height + room)
    if scene.group("waste"):
        shapes += _known_cards(scene, bottom + LABEL, width - 2 * MARGIN)
        bottom += LABEL + SMALL_HEIGHT
    return Picture(
        width, bottom + FOOTER, FELT, [*shapes, Label(MARGIN, bottom + FOOTER - 11, 14, scene.caption, PALE)]
    )


def _left_of_row(scene: Spread) -> list[int | None]:
    """None is the stock, which keeps its room when it is empty unless the game cannot have one."""
    has_stock = scene.position.stock or scene.group("waste") or len(scene.group("foundation")) == 1
    return [*[None] * bool(has_stock), *scene.group("waste"), *scene.group("reserve", "cell")]


def _offsets(pile: tuple[str | None, ...]) -> list[float]:
    return [sum(FAN if card else DOWN_FAN for card in pile[:height]) for height in range(max(len(pile), 1))]


def _row_of_places(scene: Spread, row: list[tuple[float, int | None]], y: float) -> Shapes:
    """Each group has its name once."""
    shapes: Shapes = []
    for name, group in groupby(row, lambda one: "stock" if one[1] is None else scene.names[one[1]]):
        places = list(group)
        middle = (places[0][0] + places[-1][0] + CARD_WIDTH) / 2
        shapes.append(Label(middle, y - 7, 10, name + "s" * (len(places) > 1), PALE, centred=True))
        shapes += [shape for x, place in places for shape in _place(scene, x, y, place)]
    return shapes


def _place(scene: Spread, x: float, y: float, place: int | None) -> Shapes:
    shapes: Shapes = [draw_outline(x, y)]
    stock = scene.position.stock
    if place is None and stock:
        return shapes + (draw_card(x, y, scene.face_up, True, False) if scene.face_up else draw_back(x, y, len(stock)))
    cards = () if place is None else scene.shown[place]
    return shapes + (draw_card(x, y, cards[-1], True, place in scene.arrivals) if cards else [])


def _known_cards(scene: Spread, y: float, room: float) -> Shapes:
    """The waste from the bottom and then the stock from the top, which is their order in the next pass."""
    waste, stock = scene.position.piles[scene.group("waste")[0]], scene.position.stock[: scene.seen]
    if len(waste) + len(stock) == 0:
        return []
    pitch = min(SMALL_WIDTH + 1, (room - BETWEEN) / (len(waste) + len(stock)))
    title = " | ".join(name for name, cards in (("waste", waste), ("seen in the stock", stock)) if cards)
    shapes: Shapes = [Label(MARGIN, y - 6, 10, title, PALE)]
    for index, card in enumerate(waste + stock):
        x, ink = MARGIN + index * pitch + BETWEEN * (0 < len(waste) <= index), INKS[card[1]]
        rank = Label(x + SMALL_WIDTH / 2, y + 13, 11, card[0].replace("T", "10"), ink, centred=True)
        shapes += [
            Box(x, y, SMALL_WIDTH, SMALL_HEIGHT, FACE, EDGE),
            rank,
            Pip(x + SMALL_WIDTH / 2, y + 23, 11, card[1], ink),
        ]
    return shapes
