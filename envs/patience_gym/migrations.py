"""Bringing pickled games, states and environments of earlier releases up to date."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from patience_gym.games import SHIPPED
from patience_gym.rules import Rules, kinds

# A class that was pickled by value names the module that its kinds of move were in.
sys.modules["patience_gym.rules.moves"] = kinds

_EARLIER_MEMORY_SIZES = 16, 144  # in bytes, for one game


def upgrade_game(state: dict[str, Any], find_game: Callable[[str], Any]) -> dict[str, Any]:
    definition = state.get("definition") or _class_for(state["id"], state["module"], find_game)
    for cls in definition.__mro__:
        for name, claim in vars(cls).get("__claims__", {}).items():  # once kept apart from its other members
            setattr(cls, name, claim)
    return state | {"definition": definition, "module": definition.__module__}


def _class_for(env_id: str, module: str, find_game: Callable[[str], Any]) -> type[Rules]:
    """The class that has taken the place of a game that was a module."""
    if module.startswith("patience_gym."):
        return next(cls for cls in SHIPPED if cls.id == env_id)
    try:
        definition = find_game(env_id).definition
    except ValueError:
        definition = None
    if definition is None or definition in SHIPPED:
        raise ValueError(
            f"this was stored when {env_id} was the module {module}. To open it, register a class with that id first"
        )
    return definition


def upgrade_engine(state: dict[str, Any], memory: np.dtype) -> dict[str, Any]:
    state = {"avoids_loops": False, "pool": None} | state
    if "tables" in state:
        state["records"] = state.pop("tables")
    state["options"].setdefault("avoid_loops", False)
    games = state["size"] if state["avoids_loops"] else 0
    return state | {"memories": upgrade_memories(state.get("memories"), games, memory)}


def upgrade_memories(stored: np.ndarray | None, games: int, memory: np.dtype) -> np.ndarray:
    """What an earlier rule for `avoid_loops` remembered means nothing to this one, which starts afresh."""
    if stored is None or stored.dtype.itemsize in _EARLIER_MEMORY_SIZES:
        return np.zeros(games, memory)
    return stored.astype(memory)  # Numba recognises the original dtype object fastest


def upgrade_saved_memory(stored: bytes) -> bytes:
    """Likewise for `save_state`."""
    return b"" if isinstance(stored, bytes) and len(stored) in _EARLIER_MEMORY_SIZES else stored
