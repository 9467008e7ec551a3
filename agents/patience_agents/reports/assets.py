"""The scripts and the style of every page that draws cards. They are plain files, joined in order."""

import json
from importlib.resources import files

from patience_gym.lowlevel import SUIT_POLYGONS


def read_static(package: str, *names: str) -> str:
    """Return these files of a package's `static` folder as one text."""
    return "\n".join(files(package).joinpath("static", name).read_text("utf-8") for name in names)


PAGE_STYLE = read_static(__package__, "page.css")
BOARD_SCRIPT = f"const SUIT_POLYGONS = {json.dumps(SUIT_POLYGONS)};\n" + read_static(
    __package__, "elements.js", "felt.js", "opinions.js", "review.js"
)
