"""Users' names in charts: as plain text, and in any script that an installed font has."""

import warnings
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams

LONGEST = 36


def lettering(name: str) -> dict[str, Any]:
    """The properties of a Matplotlib text that draws this name."""
    name = name if len(name) <= LONGEST else f"{name[:12]}…{name[-22:]}"
    usual = font_manager.findfont(font_manager.FontProperties())
    fonts = {letter: _family_with(letter) for letter in name if letter != "\n" and not _has(usual, letter)}
    if lacking := [letter for letter, family in fonts.items() if family is None]:
        warnings.warn(f"no installed font can draw {name!r}, so charts show its letters' codes", stacklevel=2)
        name = "".join(ascii(letter)[1:-1] if letter in lacking else letter for letter in name)
    families = [*rcParams["font.family"], *dict.fromkeys(filter(None, fonts.values()))]
    return {"text": name, "fontfamily": families, "parse_math": False}


@cache
def _family_with(letter: str) -> str | None:
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda font: font.name)
    return next((font.name for font in fonts if "Last Resort" not in font.name and _has(font.fname, letter)), None)


def _has(file: str, letter: str) -> bool:
    return bool(font_manager.get_font(file).get_char_index(ord(letter)))
