"""All that exists only for released names and pickles."""

from typing import Any

import numpy as np

from patience_gym.released.finder import Finder

_WHOLE_GAME = (
    *("PILES", "MOVES", "OPTIONS", "SUITS_MATTER", "STOCK_FACE_UP", "_RULE_SHEET"),
    *("shuffle", "lay_out", "play", "count_score", "perfect_score", "check_position"),
)
_RECORD = "NONE", "OUT_OF_PLAY", "cards_in_play", "deal_card", "put", "take", "suit"


def _from(home: str, *names: str) -> dict[str, str]:
    return {name: f"{home}{name}" for name in names}


def _whole_game(name: str, *more: str) -> dict[str, str]:
    return _from("rules.record:", *_RECORD) | _from(f"released.whole_games:{name}.", *_WHOLE_GAME, *more)


MODULES = {
    **{name: f"jit.{name}" for name in ("bits", "compiler")},
    **{name: f"engine.{name}" for name in ("kernels", "observation", "starts", "threads")},
    **{f"games.{name}": f"tuned.{name}" for name in ("aces_up", "building")},
    **{f"games.up_and_up{name}": f"tuned.up_and_up{name}" for name in ("", "_stock", "_winnable")},
    "chance": "rules.chance",
    "table": "rules.record",
    "faces": "api",
    "engine.imagining": "engine.simulation",
    "engine.showing": "engine.render",
    "rules.masks": "rules.pile_moves",
    "rules.moves": "rules.kinds",
    "rules.roles": "rules.protocol",
    "moved": "released.finder",
    "testing.claims": "testing.suite",
}
NAMES = {
    "api": {"Face": "api:EngineAPI"},
    "engine": {"new_tables": "released.whole_games:new_tables"},
    "engine.batch": {"new_tables": "released.whole_games:new_tables"},
    "jit.classes": {"signed": "jit.conversions:signed"},
    "rules.facts": {"write_facts": "released.whole_games:write_facts"},
    "rules.record": {"Table": "rules.record:Record"} | _from("rules.positions:", "read_position", "write_position"),
    "rules.table": {"METHODS": "rules.extended_table:METHODS"},
    "jit.bits": {"count_equal": "jit.sets:count_equal"},
    "tuned.aces_up": _whole_game("ACES_UP", "deal"),
    "tuned.building": {"PILE_MOVE_NAMES": "released.whole_games:PILE_MOVE_NAMES"},
    "tuned.up_and_up": _whole_game("UP_AND_UP", "PILE_MOVES", "PILE_MOVE_NAMES"),
    "tuned.up_and_up_stock": _whole_game("STOCK", "PILE_MOVE_NAMES", "play_stock_card"),
    "tuned.up_and_up_winnable": _whole_game("UP_AND_UP", "PILE_FACTS", "mark_legal", "write_pile_facts"),
}


def install() -> None:
    Finder("patience_gym", MODULES, NAMES).install()


def upgrade_game(state: dict[str, Any], shipped: dict[str, Any]) -> dict[str, Any]:
    """Our own games were once modules. A class that was pickled by value kept its claims apart."""
    for cls in getattr(state.get("definition"), "__mro__", ()):
        for name, claim in vars(cls).get("__claims__", {}).items():
            setattr(cls, name, claim)
    if state["module"].startswith("patience_gym.games.") and state["id"] in shipped:
        return state | {"definition": shipped[state["id"]], "module": shipped[state["id"]].__module__}
    return state


def upgrade_engine(state: dict[str, Any], memory: np.dtype) -> dict[str, Any]:
    return {"avoids_loops": False, "pool": None, "memories": np.zeros(state["size"], memory)} | state
