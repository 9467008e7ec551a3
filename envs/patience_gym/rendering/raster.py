"""A scene as pixels, in the font that comes with Pillow."""

from functools import cache
from typing import Any

import numpy as np

from patience_gym.rendering.picture import FELT, draw
from patience_gym.rendering.scene import Scene
from patience_gym.rendering.shapes import SUIT_OUTLINES, Box, Pip

ZOOM = 3  # Pillow does not smooth edges, so the picture is drawn larger and then reduced.


def to_pixels(scene: Scene) -> np.ndarray:
    """Return an RGB array. Its size stays the same throughout a game, as a video needs."""
    from PIL import Image, ImageDraw  # Pillow loads only if it is used.

    width, height, shapes = draw(scene, fixed_size=True)
    image = Image.new("RGB", (width * ZOOM, height * ZOOM), FELT)
    pen = ImageDraw.Draw(image)
    for shape in shapes:
        x = shape.x * ZOOM
        y = shape.y * ZOOM
        if isinstance(shape, Box):
            corners = x, y, x + shape.width * ZOOM, y + shape.height * ZOOM
            pen.rounded_rectangle(corners, 5 * ZOOM, shape.fill, shape.outline, round(shape.thickness * ZOOM))
        elif isinstance(shape, Pip):
            size = shape.size * ZOOM
            for outline in SUIT_OUTLINES[shape.suit]:
                pen.polygon([(x + across * size, y + down * size) for across, down in outline], shape.fill)
        else:
            pen.text((x, y), shape.text, shape.fill, _font(shape.size * ZOOM), anchor="ms", stroke_width=1)
    return np.array(image.reduce(ZOOM))


@cache
def _font(size: float) -> Any:
    from PIL import ImageFont

    return ImageFont.load_default(size)
