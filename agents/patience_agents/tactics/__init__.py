"""What agents and solvers know about each game beyond its rules.

Every role is a module of compiled functions that take the game's rules as their first argument:

- `moves`: `is_idle` and `greedy_move`.
- `features`: `move_size` and `describe_move`.
- `planning`: `turn_size`, `new_workspace` and `plan`.
- `solver`: `new_workspace` and `solve`.
"""

import importlib
from types import ModuleType
from typing import Literal

from patience_gym import Game

_FAMILIES = {
    "AcesUp-v0": "aces_up",
    "UpAndUp-v0": "up_and_up",
    "UpAndUpWinnable-v0": "up_and_up",
    "UpAndUpStock-v0": "up_and_up",
}


def tactics_for(game: Game, role: Literal["moves", "features", "planning", "solver"]) -> ModuleType:
    if game.id not in _FAMILIES:
        raise ValueError(f"{game.id} has no {role} in patience_agents.tactics, which this needs")
    return importlib.import_module(f"{__name__}.{_FAMILIES[game.id]}.{role}")


def playing_rules(game: Game) -> ModuleType:
    """The module that defines a game's moves. Games that differ only in dealing share machine code."""
    return importlib.import_module(game.rules.play.__module__)
