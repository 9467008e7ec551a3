"""The scene of a game, and its picture in each of Gymnasium's render modes."""

from collections.abc import Mapping
from typing import Any

from patience_gym.engine.batch import Engine
from patience_gym.game import Game
from patience_gym.notebook import notebook_shell
from patience_gym.position import Position
from patience_gym.rendering.raster import to_pixels, to_png
from patience_gym.rendering.scene import DISCARDS, REMOVED, STOCK, Location, Scene
from patience_gym.rendering.svg import to_svg
from patience_gym.rendering.text import to_text
from patience_gym.rules import DEAL, DISCARD, DRAW, PAIR, PLAY_STOCK, REMOVE, RUN_TO_PILE
from patience_gym.rules.inheritance import overrides
from patience_gym.rules.kinds import RUN_KINDS, Action
from patience_gym.rules.pack import Pack
from patience_gym.rules.record import NONE, OUT_OF_PLAY, Record

RENDER_METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}

_FROM_THE_STOCK = {DEAL, DRAW, PLAY_STOCK}


def check_render_mode(mode: str | None) -> str | None:
    """Return the mode, or raise a `ValueError` if there is no such mode."""
    if mode is not None and mode not in RENDER_METADATA["render_modes"]:
        raise ValueError(f"render_mode must be one of {RENDER_METADATA['render_modes']}, not {mode!r}")
    return mode


def render_slot(engine: Engine, slot: int, mode: str | None) -> Any:
    """Return what `render` gives for one of an engine's games: text, pixels or None."""
    if mode is None:
        return None
    scene = slot_scene(engine, slot)
    if mode == "ansi":
        return to_text(scene)
    if mode == "rgb_array":
        return to_pixels(scene)
    if notebook_shell():  # "human" needs no display: it draws in a notebook, and prints elsewhere.
        from IPython.display import display

        png, size = to_png(scene)
        forms = {"image/svg+xml": to_svg(scene), "image/png": png, "text/plain": to_text(scene)}
        display(forms, metadata={"image/png": size}, raw=True)
    else:
        print(to_text(scene), end="\n\n")
    return None


def scene_of(game: Game, options: Mapping[str, Any], position: Position) -> Scene:
    """Return the scene of a position, with the places that the game has under these rule options."""
    definition = game.definition
    relations = game.rules.RELATIONS
    kinds = {action.kind for action in game.actions}
    scene = Scene(position, relations.stock_face_up, game.pack.names)
    scene.spots = definition.layout
    scene.is_numbered = any("{source}" in kind.notation or "{target}" in kind.notation for kind in kinds)
    filled = sum(1 << place for place, cards in enumerate(position.piles) if cards)
    scene.covered = {pile for pile in range(relations.piles) if relations.covers[pile] & filled}

    scene.groups.update(enumerate(game.rules.EXTRA_PLACES, relations.piles))
    if "cells" in options:
        for cell in scene.places_in("cell")[options["cells"] :]:
            del scene.groups[cell]
    if kinds & _FROM_THE_STOCK:
        scene.groups[STOCK] = STOCK
    if kinds & {DISCARD, PAIR, REMOVE}:
        scene.groups[DISCARDS] = DISCARDS
    elif RUN_TO_PILE in kinds and overrides(definition, "removes_cards"):
        scene.add_removed_suits()
    if DRAW in kinds and options.get("passes", definition.passes) > 1:
        scene.facts["pass"] = position.passes + 1
    return scene


def note_move(scene: Scene, move: Action) -> None:
    """Name the last move in a scene's caption, and mark the place that it took cards from."""
    scene.facts["last move"] = move.name
    scene.departure = STOCK if move.kind in _FROM_THE_STOCK else move.source


def slot_scene(engine: Engine, slot: int) -> Scene:
    """Return the scene of one of an engine's games, with its score and its last move."""
    record = engine.records[slot]
    rules = engine.game.rules
    scene = scene_of(engine.game, engine.rule_options, engine.position(slot))
    scene.facts["score"] = int(record["score"])
    if record["last_move"] != rules.NO_MOVE:
        move = rules.ACTIONS[record["last_move"]]
        note_move(scene, move)
        scene.arrived = scene.seen.keys() & _cards_moved(scene, record, move, rules.PACK)
    return scene


def _cards_moved(scene: Scene, record: Record, move: Action, pack: Pack) -> list[Location]:
    where = _locate_codes(scene, record, pack)
    if move.cards or move.kind in RUN_KINDS:
        lowest = move.cards[0] if move.cards else record["moved"][0]
        return scene.cards_from(where[lowest]) if lowest in where else []
    if move.target is not None:
        return scene.cards_from(scene.locate(move.target, move.count))
    if move.kind not in (DEAL, DRAW):
        return []

    # A record does not say where a deal went. That is plain only if it covered every pile, or went to another place.
    piles = scene.places_in("pile")
    dealt = [where.get(code) for code in record["deck"][: record["dealt"]][-len(piles) :]]
    on_piles = [
        card
        for card, pile in zip(dealt, piles, strict=False)
        if card and (card == scene.locate(pile) or scene.groups[card.place] == REMOVED)
    ]
    if len(on_piles) == len(piles):
        return on_piles
    return [card for card in map(scene.locate, scene.places_in("waste", "foundation")) if card in dealt[-1:]]


def _locate_codes(scene: Scene, record: Record, pack: Pack) -> dict[int, Location]:
    """Return where each face-up card lies. One that is out of play is with the last removed suit of its kind."""
    under = record["under"].tolist()
    where = {}
    for place, code in enumerate(record["top"].tolist()):
        count = 1
        while code != NONE:
            where[code] = scene.locate(place, count)
            code = under[code]
            count += 1
    kings = {scene.top(place): scene.locate(place) for place in scene.places_in(REMOVED)}
    for code, name in zip(pack.codes.tolist(), pack.names, strict=True):
        if under[code] == OUT_OF_PLAY and f"K{name[1]}" in kings:
            where[code] = kings[f"K{name[1]}"]
    return where
