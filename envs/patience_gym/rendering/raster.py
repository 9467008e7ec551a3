"""A picture as pixels, in the font that comes with Pillow."""

from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from patience_gym.rendering.shapes import SUIT_OUTLINES, Box, Picture, Pip

ZOOM = 3  # drawn larger and then reduced, since Pillow does not smooth edges


def to_pixels(picture: Picture) -> np.ndarray:
    image = Image.new("RGB", (picture.width * ZOOM, picture.height * ZOOM), picture.background)
    pen = ImageDraw.Draw(image)
    for shape in picture.shapes:
        x, y = shape.x * ZOOM, shape.y * ZOOM
        if isinstance(shape, Box):
            corners = x, y, x + shape.width * ZOOM, y + shape.height * ZOOM
            pen.rounded_rectangle(corners, 5 * ZOOM, shape.fill, shape.outline, round(shape.thickness * ZOOM))
        elif isinstance(shape, Pip):
            for outline in SUIT_OUTLINES[shape.suit]:
                size = shape.size * ZOOM
                pen.polygon([(x + across * size, y + down * size) for across, down in outline], shape.fill)
        else:
            anchor = "ms" if shape.centred else "ls"
            pen.text((x, y), shape.text, shape.fill, _font(shape.size * ZOOM), anchor, stroke_width=1)
    return np.array(image.reduce(ZOOM))


@cache
def _font(size: float) -> Any:
    return ImageFont.load_default(size)
