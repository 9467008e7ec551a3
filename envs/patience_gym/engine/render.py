"""Rendering a game in each of Gymnasium's render modes. Drawing libraries load only when they are used."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from patience_gym.engine.batch import Engine
from patience_gym.game import Game
from patience_gym.position import Position
from patience_gym.rendering.scene import Scene
from patience_gym.rules import DEAL, PLAY_STOCK, Move
from patience_gym.rules.record import NO_MOVE

RENDER_METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}


def check_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_METADATA["render_modes"]:
        raise ValueError(f"render_mode must be one of {RENDER_METADATA['render_modes']}, not {mode!r}")
    return mode


def slot_scene(engine: Engine, slot: int) -> Scene:
    table, rules = engine.tables[slot], engine.game.rules
    move = None if table["last_move"] == NO_MOVE else rules.ACTIONS[table["last_move"]]
    # A record does not say where a deal went, unless that was everywhere.
    piles, dealt = rules.PILES - len(rules.EXTRA_PLACES), int(table["dealt"])
    to_all = table["top"][:piles].tolist() == table["deck"][max(dealt - piles, 0) : dealt].tolist()
    return scene_after(engine.game, engine.position(slot), move, int(table["score"]), range(piles * to_all))


def scene_after(game: Game, position: Position, move: Move | None, score: int, dealt_to: Iterable[int]) -> Scene:
    scene = Scene(position, game.rules.STOCK_FACE_UP, None, score, game.rules.EXTRA_PLACES)
    if move is None:
        return scene
    targets = dealt_to if move.kind == DEAL else [] if move.target is None else [move.target]
    arrivals = {pile: move.count for pile in targets if position.piles[pile]}
    return replace(
        scene, move=move.name, arrivals=arrivals, departure=move.source, drew=move.kind in (DEAL, PLAY_STOCK)
    )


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
