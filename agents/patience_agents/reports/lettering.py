"""Drawing users' names in charts: as plain text, and in any script that an installed font has."""

import warnings
from functools import cache

from matplotlib import font_manager, rcParams
from matplotlib.text import Text

LONGEST = 36  # characters; a longer name loses its middle


def shortened(name: str) -> str:
    return name if len(name) <= LONGEST else f"{name[:12]}…{name[-22:]}"


def draw_name(text: Text, name: str) -> str:
    """Make a Matplotlib text show this name. Return what it shows, in which a letter that no font has is a code."""
    shown = shortened(name)
    usual_font = font_manager.findfont(font_manager.FontProperties())
    families = list(rcParams["font.family"])
    for letter in dict.fromkeys(shown):
        if letter == "\n" or _has_letter(usual_font, letter):
            continue
        if family := _family_with(letter):
            families.append(family)
        else:
            warnings.warn(f"no installed font can draw {name!r}, so charts show its letters' codes", stacklevel=2)
            shown = shown.replace(letter, ascii(letter)[1:-1])
    text.set(text=shown, fontfamily=families, parse_math=False)
    return shown


@cache
def _family_with(letter: str) -> str | None:
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: font.name):
        if "Last Resort" not in font.name and _has_letter(font.fname, letter):
            return font.name
    return None


def _has_letter(font_file: str, letter: str) -> bool:
    return bool(font_manager.get_font(font_file).get_char_index(ord(letter)))
