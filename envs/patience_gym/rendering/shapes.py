"""The few shapes that pictures are made of, and the outlines of the four suits."""

import math
from typing import NamedTuple

Point = tuple[float, float]


class Box(NamedTuple):
    """A rectangle with rounded corners."""

    x: float
    y: float
    width: float
    height: float
    fill: str | None
    outline: str | None = None
    thickness: float = 1


class Pip(NamedTuple):
    """A suit's symbol, centred on (x, y)."""

    x: float
    y: float
    size: float
    suit: str
    fill: str


class Label(NamedTuple):
    """Text that is centred on x, with its baseline at y."""

    x: float
    y: float
    size: float
    text: str
    fill: str


Shape = Box | Pip | Label


def _angles(count: int) -> list[float]:
    return [math.tau * index / count for index in range(count)]


def _disc(x: float, y: float, radius: float) -> list[Point]:
    return [(x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in _angles(20)]


def _heart(angle: float) -> Point:
    height = 13 * math.cos(angle) - 5 * math.cos(2 * angle) - 2 * math.cos(3 * angle) - math.cos(4 * angle)
    return 0.48 * math.sin(angle) ** 3, -(height + 2.5) / 30


_HEART = [_heart(angle) for angle in _angles(36)]
_STEM = [(0.03, 0.0), (0.06, 0.32), (0.2, 0.5), (-0.2, 0.5), (-0.06, 0.32), (-0.03, 0.0)]

# Polygons in a unit square about the origin. Drawing them ourselves means that no font has to have them.
SUIT_OUTLINES: dict[str, list[list[Point]]] = {
    "C": [_disc(0, -0.28, 0.215), _disc(-0.27, 0.1, 0.215), _disc(0.27, 0.1, 0.215), _disc(0, 0, 0.12), _STEM],
    "D": [[(0, -0.5), (0.38, 0), (0, 0.5), (-0.38, 0)]],
    "H": [_HEART],
    "S": [[(0.92 * x, -0.85 * y - 0.1) for x, y in _HEART], _STEM],
}

# The same polygons, as SVG writes their points.
SUIT_POLYGONS = {
    suit: [" ".join(f"{x:.2f},{y:.2f}" for x, y in outline) for outline in outlines]
    for suit, outlines in SUIT_OUTLINES.items()
}
