"""A picture as SVG."""

from html import escape

from patience_gym.rendering.shapes import SUIT_OUTLINES, Box, Label, Picture, Pip


def _path(suit: str) -> str:
    outlines = [" ".join(f"{x:.2f},{y:.2f}" for x, y in outline) for outline in SUIT_OUTLINES[suit]]
    return f'<g id="pip-{suit}">' + "".join(f'<polygon points="{points}"/>' for points in outlines) + "</g>"


SUIT_DEFINITIONS = f"<defs>{''.join(map(_path, SUIT_OUTLINES))}</defs>"


def to_svg(picture: Picture, description: str) -> str:
    size = f'width="{picture.width}" height="{picture.height}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {picture.width} {picture.height}" role="img" '
        f'font-family="Helvetica,Arial,sans-serif" font-weight="600" style="max-width:100%;height:auto">'
        f'<desc>{escape(description)}</desc>{SUIT_DEFINITIONS}<rect {size} rx="8" fill="{picture.background}"/>'
        f"{''.join(map(_element, picture.shapes))}</svg>"
    )


def _element(shape: Box | Pip | Label) -> str:
    if isinstance(shape, Box):
        stroke = f' stroke="{shape.outline}" stroke-width="{shape.thickness:g}"' if shape.outline else ""
        where = f'x="{shape.x:g}" y="{shape.y:g}" width="{shape.width:g}" height="{shape.height:g}"'
        return f'<rect {where} rx="5" fill="{shape.fill or "none"}"{stroke}/>'
    if isinstance(shape, Pip):
        where = f"translate({shape.x:g} {shape.y:g}) scale({shape.size:g})"
        return f'<use href="#pip-{shape.suit}" transform="{where}" fill="{shape.fill}"/>'
    anchor = ' text-anchor="middle"' if shape.centred else ""
    text = escape(shape.text).replace("   ", "&#8195;")
    return f'<text x="{shape.x:g}" y="{shape.y:g}" font-size="{shape.size:g}" fill="{shape.fill}"{anchor}>{text}</text>'
