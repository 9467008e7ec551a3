"""Cards as text, SVG and pixels."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    """Names that were released here."""
    if name not in ("RENDER_METADATA", "Scene", "check_render_mode", "render_slot", "slot_scene"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("patience_gym.engine.render"), name)
