"""What agents, the solver and the practice table know about a game beyond its rules.

Each role in `roles.py` is played by a module of that name in the package that a game's class gives as its
`tactics`, or else by the one in `generic`.
"""

import importlib
import importlib.util
from functools import cache
from typing import Any, Literal, overload

from patience_agents.tactics.roles import Features, Moves, Planning, Refusals, Solver
from patience_gym import Game
from patience_gym.rules.lineage import claimed

GENERIC = f"{__name__}.generic"


@overload
def tactics_for(game: Game, role: Literal["moves"]) -> Moves: ...
@overload
def tactics_for(game: Game, role: Literal["features"]) -> Features: ...
@overload
def tactics_for(game: Game, role: Literal["planning"]) -> Planning: ...
@overload
def tactics_for(game: Game, role: Literal["solver"]) -> Solver: ...
@overload
def tactics_for(game: Game, role: Literal["refusals"]) -> Refusals: ...
def tactics_for(game: Game, role: str) -> Any:
    home = _home(game, role)
    if home is None:
        raise ValueError(f"this needs hand-written {role}, which {game.id} does not have")
    return importlib.import_module(home)


def has_tactics(game: Game, role: str) -> bool:
    return _home(game, role) is not None


def choose_features(game: Game, asked: str | None) -> str:
    """The features that `ppo` is to use: by default, the game's own if it has any."""
    if asked is None:
        return "tuned" if has_tactics(game, "features") else "generic"
    if asked not in ("generic", "tuned"):
        raise ValueError(f"features must be 'generic' or 'tuned', not {asked!r:.60}")
    if asked == "tuned" and not has_tactics(game, "features"):
        raise ValueError(f"{game.id} has no tuned features: use the generic ones")
    return asked


@cache
def _home(game: Game, role: str) -> str | None:
    packages = [game.definition and claimed(game.definition, "tactics"), GENERIC]
    modules = (f"{package}.{role}" for package in packages if package)
    return next(filter(importlib.util.find_spec, modules), None)
