"""The few shapes that pictures are made of, and the outlines of the four suits."""

import math
from typing import NamedTuple

Point = tuple[float, float]


class Box(NamedTuple):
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
    """Text whose baseline is at y. It starts at x, or is centred on it."""

    x: float
    y: float
    size: float
    text: str
    fill: str
    centred: bool = False


class Picture(NamedTuple):
    width: int
    height: int
    background: str
    shapes: list[Box | Pip | Label]


def _turn(points: int) -> list[float]:
    return [2 * math.pi * point / points for point in range(points)]


def _disc(x: float, y: float, radius: float) -> list[Point]:
    return [(x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in _turn(20)]


def _heart(angle: float) -> Point:
    height = 13 * math.cos(angle) - 5 * math.cos(2 * angle) - 2 * math.cos(3 * angle) - math.cos(4 * angle)
    return 0.48 * math.sin(angle) ** 3, -(height + 2.5) / 30


_HEART = [_heart(angle) for angle in _turn(36)]
_STEM = [(0.03, 0.0), (0.06, 0.32), (0.2, 0.5), (-0.2, 0.5), (-0.06, 0.32), (-0.03, 0.0)]

# Polygons in a unit square about the origin. Drawing them ourselves means that no font has to have them.
SUIT_OUTLINES: dict[str, list[list[Point]]] = {
    "C": [_disc(0, -0.28, 0.215), _disc(-0.27, 0.1, 0.215), _disc(0.27, 0.1, 0.215), _disc(0, 0, 0.12), _STEM],
    "D": [[(0, -0.5), (0.38, 0), (0, 0.5), (-0.38, 0)]],
    "H": [_HEART],
    "S": [[(0.92 * x, -0.85 * y - 0.1) for x, y in _HEART], _STEM],
}
