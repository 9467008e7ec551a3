"""Bringing pickled games, states and environments of earlier releases up to date."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from patience_gym.games import SHIPPED
from patience_gym.rules import Rules, Table, kinds
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import FEW_OPTIONS, FEW_PLACES, MAX_PLACES, NONE, exact_record_type

# A class that was pickled by value names the modules that its kinds of move, and its annotations, were in.
sys.modules["patience_gym.rules.moves"] = kinds
_tables = sys.modules["patience_gym.rules.extended_table"] = ModuleType("extended_table")
vars(_tables)["ExtendedTable"] = Table

_MOVED_PACKAGES = {
    "patience_gym.tuned.": "patience_gym.games.fast.",
    "patience_agents.tactics.": "patience_agents.specialists.",
}

_EARLIER_MEMORY_SIZES = 16, 144  # in bytes, for one game


def upgrade_game(state: dict[str, Any], find_game: Callable[[str], Any]) -> dict[str, Any]:
    definition = state.get("definition") or _class_for(state["id"], state["module"], find_game)
    for cls in definition.__mro__:
        for name, claim in vars(cls).get("__claims__", {}).items():  # once kept apart from its other members
            setattr(cls, name, claim)
        for name in ("tuned", "tactics"):
            for old, new in _MOVED_PACKAGES.items():
                if str(vars(cls).get(name)).startswith(old):
                    setattr(cls, name, vars(cls)[name].replace(old, new))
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


def upgrade_records(stored: Any, layout: np.dtype) -> np.ndarray:
    """Records in today's layout, from an array of them or from a mapping of their fields.

    A stored field may be shorter than today's, a number in place of an array of one, or absent if it is empty.
    """
    size = len(stored["score"])
    records = np.zeros(size, layout)
    records["top"] = NONE
    for name in layout.names or ():
        if layout[name].shape == ():
            records[name] = stored[name]
        elif records[name].size:
            rows = stored[name].reshape(size, -1)
            records[name][:, : rows.shape[1]] = rows
    return records


def upgrade_saved_record(stored: bytes, rules: CompiledRules) -> bytes:
    """From `save_state`. A record's size was once not rounded up."""
    if rules.RELATIONS.goes_by_face:  # no release had such a game
        return stored
    if rules.HIDES_CARDS:
        earlier = exact_record_type(MAX_PLACES, max(len(rules.OPTIONS), 4), True)
    else:
        earlier = exact_record_type(max(rules.PLACES, FEW_PLACES), max(len(rules.OPTIONS), FEW_OPTIONS), False)
    if not isinstance(stored, bytes) or len(stored) != earlier.itemsize or len(stored) == rules.RECORD.itemsize:
        return stored
    return upgrade_records(np.frombuffer(stored, earlier), rules.RECORD).tobytes()


def upgrade_memories(stored: np.ndarray | None, games: int, memory: np.dtype) -> np.ndarray:
    """What an earlier rule for `avoid_loops` remembered means nothing to this one, which starts afresh."""
    if stored is None or stored.dtype.itemsize in _EARLIER_MEMORY_SIZES:
        return np.zeros(games, memory)
    return stored.astype(memory)  # Numba recognises the original dtype object fastest


def upgrade_saved_memory(stored: bytes) -> bytes:
    """Likewise for `save_state`."""
    return b"" if isinstance(stored, bytes) and len(stored) in _EARLIER_MEMORY_SIZES else stored
