"""What agents, the solver and the practice table know about a game beyond its rules.

Each protocol in `protocols.py` is met by a module of that name in the package that a game's class gives as its
`tactics`, or else by the one in `generic`.
"""

import importlib
import importlib.util
from collections.abc import Callable
from functools import cache, partial
from typing import Any, Literal, overload

from patience_agents.specialists.protocols import Features, Moves, Planning, Solver
from patience_gym import Game
from patience_gym.lowlevel import ANY_GAME, claimed, describe

GENERIC = "patience_agents.search"


@overload
def tactics_for(game: Game, protocol: Literal["moves"]) -> Moves: ...
@overload
def tactics_for(game: Game, protocol: Literal["features"]) -> Features: ...
@overload
def tactics_for(game: Game, protocol: Literal["planning"]) -> Planning: ...
@overload
def tactics_for(game: Game, protocol: Literal["solver"]) -> Solver: ...
def tactics_for(game: Game, protocol: str) -> Any:
    return _import(game, protocol)


@cache
def _import(game: Game, protocol: str) -> Any:
    home = _home(game, protocol)
    if home is None:
        raise ValueError(f"this needs hand-written {protocol}, which {game.id} does not have")
    return importlib.import_module(home)


@cache
def kernel_for(game: Game, make_kernel: Callable[..., Any], *tactics: Any) -> Callable[..., Any]:
    """Make a kernel whose first parameter is a game's description, and give it that.

    If all its tactics are `GENERAL`, it serves every game and calls the rules by address, else they are compiled in.
    """
    is_general = all(getattr(module, "GENERAL", False) for module in tactics)
    return partial(make_kernel(ANY_GAME if is_general else game.playing_rules, *tactics), describe(game.rules))


def has_tactics(game: Game, protocol: str) -> bool:
    return _home(game, protocol) is not None


def choose_features(game: Game, asked: str | None, protocol: str = "features") -> str:
    """The features that an algorithm is to use: by default, the game's own if its tactics meet that protocol."""
    if asked is None:
        return "tuned" if has_tactics(game, protocol) else "generic"
    if asked not in ("generic", "tuned"):
        raise ValueError(f"features must be 'generic' or 'tuned', not {asked!r:.60}")
    if asked == "tuned" and not has_tactics(game, protocol):
        raise ValueError(f"{game.id} has no tuned features: use the generic ones")
    return asked


@cache
def _home(game: Game, protocol: str) -> str | None:
    packages = [claimed(game.definition, "tactics"), GENERIC]
    modules = (f"{package}.{protocol}" for package in packages if package)
    return next(filter(importlib.util.find_spec, modules), None)
