"""A scene as text."""

from collections.abc import Iterator
from itertools import zip_longest

from patience_gym.rendering.scene import REMOVED, STOCK, Place, Scene

COLUMN_WIDTH = 4


def to_text(scene: Scene) -> str:
    """Return the piles as columns with their top cards lowest. A star marks a card that has just arrived."""
    return "\n".join([*_other_places(scene), *_piles(scene), scene.caption])


def _names(scene: Scene, place: Place) -> list[str]:
    cards = enumerate(scene.cards[place])
    names = [f"{card}*" if (place, height) in scene.arrived else card or "##" for height, card in cards]
    return names or [" ."]


def _other_places(scene: Scene) -> Iterator[str]:
    """Yield a line for each group. The waste and the stock list every known card, and the others their top cards."""
    for group in ("reserve", "cell", "waste", "foundation", REMOVED):
        if places := scene.places_in(group):
            names = _names(scene, places[0]) if group == "waste" else [_names(scene, place)[-1] for place in places]
            yield f"{scene.name_of(group)}: {' '.join(map(str.strip, names))}"
    if scene.known_stock:
        unseen = len(scene.cards[STOCK]) - len(scene.known_stock)
        rest = f" and {unseen} unseen" if unseen else ""
        yield f"stock: {' '.join(scene.known_stock)}{rest}"


def _piles(scene: Scene) -> Iterator[str]:
    rows: dict[float, dict[float, list[str]]] = {}
    for pile in scene.places_in("pile"):
        x, y = scene.spots[pile] if scene.spots else (pile, 0)
        heading = [f"{pile + 1:>2}", "--"] if scene.is_numbered or not scene.spots else []
        rows.setdefault(y, {})[x] = heading + _names(scene, pile)

    for _, columns in sorted(rows.items()):
        for names in zip_longest(*columns.values(), fillvalue=""):
            line = ""
            for x, name in sorted(zip(columns, names, strict=True)):
                line = line.ljust(round(COLUMN_WIDTH * x)) + name
            yield line.rstrip()
