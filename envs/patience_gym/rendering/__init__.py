"""Showing a game in each of Gymnasium's render modes. Drawing libraries load only when they are used."""

import sys
from typing import Any

from patience_gym.engine import Engine
from patience_gym.rendering.scene import Scene
from patience_gym.table import NO_MOVE

RENDER_METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}


def check_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_METADATA["render_modes"]:
        raise ValueError(f"render_mode must be one of {RENDER_METADATA['render_modes']}, not {mode!r}")
    return mode


def slot_scene(engine: Engine, slot: int) -> Scene:
    table = engine.tables[slot]
    move = None if table["last_move"] == NO_MOVE else engine.moves[table["last_move"]]
    return Scene(engine.position(slot), engine.game.rules.STOCK_FACE_UP, move, int(table["score"]))


def render_slot(engine: Engine, slot: int, mode: str | None) -> Any:
    if mode is None:
        return None
    scene = slot_scene(engine, slot)
    if mode == "ansi":
        return scene.text()
    if mode == "rgb_array":
        return scene.pixels()
    if "ipykernel" in sys.modules:  # "human" needs no display: a picture in a notebook, or else text
        from IPython.display import display

        display(scene)
    else:
        print(scene.text(), end="\n\n")
    return None
