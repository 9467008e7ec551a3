"""A scene as SVG."""

from html import escape

from patience_gym.rendering.picture import FELT, draw
from patience_gym.rendering.scene import Scene
from patience_gym.rendering.shapes import SUIT_POLYGONS, Box, Pip, Shape
from patience_gym.rendering.text import to_text


def to_svg(scene: Scene) -> str:
    """Return an SVG document. Its description, for screen readers, is the scene as text."""
    width, height, shapes = draw(scene, fixed_size=False)
    size = f'width="{width}" height="{height}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {height}" role="img" '
        'text-anchor="middle" font-family="Helvetica,Arial,sans-serif" font-weight="600" '
        'style="max-width:100%;height:auto">'
        f"<desc>{escape(to_text(scene))}</desc><defs>{''.join(map(_definition, SUIT_POLYGONS))}</defs>"
        f'<rect {size} rx="8" fill="{FELT}"/>{"".join(map(_element, shapes))}</svg>'
    )


def _definition(suit: str) -> str:
    polygons = "".join(f'<polygon points="{points}"/>' for points in SUIT_POLYGONS[suit])
    return f'<g id="pip-{suit}">{polygons}</g>'


def _element(shape: Shape) -> str:
    if isinstance(shape, Box):
        stroke = f' stroke="{shape.outline}" stroke-width="{shape.thickness:g}"' if shape.outline else ""
        where = f'x="{shape.x:g}" y="{shape.y:g}" width="{shape.width:g}" height="{shape.height:g}"'
        return f'<rect {where} rx="5" fill="{shape.fill or "none"}"{stroke}/>'
    if isinstance(shape, Pip):
        where = f"translate({shape.x:g} {shape.y:g}) scale({shape.size:g})"
        return f'<use href="#pip-{shape.suit}" transform="{where}" fill="{shape.fill}"/>'
    text = escape(shape.text).replace("   ", "&#8195;")  # SVG would collapse the spaces into one
    return f'<text x="{shape.x:g}" y="{shape.y:g}" font-size="{shape.size:g}" fill="{shape.fill}">{text}</text>'
