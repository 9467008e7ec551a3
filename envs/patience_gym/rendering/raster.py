"""A scene as pixels, in the font that comes with Pillow."""

import io
from functools import cache
from typing import Any

import numpy as np

from patience_gym.rendering.picture import FELT, draw
from patience_gym.rendering.scene import Scene
from patience_gym.rendering.shapes import SUIT_OUTLINES, Box, Pip, Shape

# Pillow does not smooth edges, so a picture is drawn this much larger and then reduced.
FRAME_ZOOM = 3
PNG_ZOOM = 4

PNG_DENSITY = 2  # pixels to each of a page's, which keeps it sharp on a dense screen
PNG_COLOURS = 48


def to_pixels(scene: Scene) -> np.ndarray:
    """Return an RGB array. Its size stays the same throughout a game, as a video needs."""
    from PIL import Image  # Pillow loads only if it is used.

    width, height, shapes = draw(scene, fixed_size=True)
    image = Image.new("RGB", (width * FRAME_ZOOM, height * FRAME_ZOOM), FELT)
    _paint(image, shapes, FRAME_ZOOM)
    return np.array(image.reduce(FRAME_ZOOM))


def to_png(scene: Scene, banner: str = "") -> tuple[bytes, dict[str, int]]:
    """Return a PNG file, with any banner below the cards, and the width and height at which to show it.

    That pair is what IPython asks of `_repr_png_`. A notebook that is not trusted draws PNG, but not SVG.
    """
    from PIL import Image

    width, height, shapes = draw(scene, fixed_size=False, banner=banner)
    image = Image.new("RGBA", (width * PNG_ZOOM, height * PNG_ZOOM))
    _paint(image, [Box(0, 0, width, height, FELT), *shapes], PNG_ZOOM)
    content = io.BytesIO()
    image.reduce(PNG_ZOOM // PNG_DENSITY).quantize(PNG_COLOURS).save(content, "PNG")
    return content.getvalue(), {"width": width, "height": height}


def _paint(image: Any, shapes: list[Shape], zoom: int) -> None:
    from PIL import ImageDraw

    pen = ImageDraw.Draw(image)
    for shape in shapes:
        x = shape.x * zoom
        y = shape.y * zoom
        if isinstance(shape, Box):
            corners = x, y, x + shape.width * zoom, y + shape.height * zoom
            pen.rounded_rectangle(corners, 5 * zoom, shape.fill, shape.outline, round(shape.thickness * zoom))
        elif isinstance(shape, Pip):
            size = shape.size * zoom
            for outline in SUIT_OUTLINES[shape.suit]:
                pen.polygon([(x + across * size, y + down * size) for across, down in outline], shape.fill)
        else:
            pen.text((x, y), shape.text, shape.fill, _font(shape.size * zoom), anchor="ms", stroke_width=1)


@cache
def _font(size: float) -> Any:
    from PIL import ImageFont

    return ImageFont.load_default(size)
