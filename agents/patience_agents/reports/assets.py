"""The scripts and the style of every page that draws a table. They are plain files, joined in order."""

import json
from importlib.resources import files

from patience_gym.lowlevel import SUIT_OUTLINES


def read_static(package: str, *names: str) -> str:
    return "\n".join(files(package).joinpath("static", name).read_text("utf-8") for name in names)


def board_script() -> str:
    outlines = {
        suit: [" ".join(f"{x:.2f},{y:.2f}" for x, y in one) for one in own] for suit, own in SUIT_OUTLINES.items()
    }
    parts = read_static(__package__, "elements.js", "layout.js", "board.js", "opinions.js", "review.js")
    return f"const SUIT_OUTLINES = {json.dumps(outlines)};\n{parts}"


def table_style() -> str:
    return read_static(__package__, "table.css")
