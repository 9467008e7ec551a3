"""Showing a game, in each of Gymnasium's render modes."""

from typing import Any

from patience_gym.engine import Engine

RENDER_METADATA: dict[str, Any] = {"render_modes": ["ansi"], "render_fps": 2}


def check_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_METADATA["render_modes"]:
        raise ValueError(f"render_mode must be one of {RENDER_METADATA['render_modes']}, not {mode!r}")
    return mode


def render_slot(engine: Engine, slot: int, mode: str | None) -> Any:
    if mode is None:
        return None
    piles = engine.position(slot).piles
    return "\n".join(f"{number:>2}: {' '.join(pile)}" for number, pile in enumerate(piles, 1))
