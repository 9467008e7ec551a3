"""Rendering a game in each of Gymnasium's render modes. Drawing libraries load only when they are used."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from patience_gym.cards import NAMES
from patience_gym.engine.batch import Engine
from patience_gym.game import Game
from patience_gym.position import Position
from patience_gym.rendering.scene import Scene
from patience_gym.rules import DEAL, DRAW, PLAY_STOCK
from patience_gym.rules.kinds import Action

RENDER_METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}


def check_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_METADATA["render_modes"]:
        raise ValueError(f"render_mode must be one of {RENDER_METADATA['render_modes']}, not {mode!r}")
    return mode


def slot_scene(engine: Engine, slot: int) -> Scene:
    record, rules = engine.records[slot], engine.game.rules
    move = None if record["last_move"] == rules.NO_MOVE else rules.ACTIONS[record["last_move"]]
    # A record does not say where a deal went, unless that was everywhere.
    piles, dealt = rules.PLACES - len(rules.EXTRA_PLACES), int(record["dealt"])
    to_all = record["top"][:piles].tolist() == record["deck"][max(dealt - piles, 0) : dealt].tolist()
    dealt_to = [*range(piles * to_all)]
    if rules.HIDES_CARDS:
        dealt_to += [place for place in range(piles, rules.PLACES) if record["top"][place] == record["deck"][dealt - 1]]
    return scene_after(engine.game, engine.position(slot), move, int(record["score"]), dealt_to, engine.rule_options)


def scene_after(
    game: Game,
    position: Position,
    move: Action | None,
    score: int,
    dealt_to: Iterable[int],
    options: Mapping[str, Any] | None = None,
) -> Scene:
    scene = Scene(position, game.rules.STOCK_FACE_UP, None, score, game.rules.EXTRA_PLACES)
    if game.rules.HIDES_CARDS:
        scene = _extended(scene, position, game.definition, options or {})
    if move is None:
        return scene
    if move.cards:
        name = NAMES[move.cards[0]]
        arrivals = {at: len(pile) - pile.index(name) for at, pile in enumerate(position.piles) if name in pile}
        return replace(scene, move=move.name, arrivals=arrivals)
    targets = dealt_to if move.kind in (DEAL, DRAW) else [] if move.target is None else [move.target]
    arrivals = {pile: move.count for pile in targets if position.piles[pile]}
    return replace(
        scene, move=move.name, arrivals=arrivals, departure=move.source, drew=move.kind in (DEAL, PLAY_STOCK)
    )


def _extended(scene: Scene, position: Position, definition: Any, options: Mapping[str, Any]) -> Scene:
    """Cells that the options take away are left out."""
    places, cells = scene.extra_places, options.get("cells", scene.extra_places.count("cell"))
    names = tuple(
        "" if place == "cell" and places[:at].count("cell") >= cells else place for at, place in enumerate(places)
    )
    has_passes = DRAW in definition.moves and options.get("passes", definition.passes) not in (0, 1)
    return replace(
        scene,
        extra_places=names,
        down=position.down,
        seen=position.seen,
        hides_cards=True,
        spots=tuple(definition.layout),
        pass_number=position.passes + 1 if has_passes else None,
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
