"""What the agents and the solver know about a game beyond its rules.

A game's class may name a package as its `tactics`. Each module there meets the protocol of the same name in
`protocols.py`. A game without a `moves` or a `solver` of its own gets a general one.
"""

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from patience_gym import Game
from patience_gym.lowlevel import ANY_GAME, claimed, describe
from patience_gym.rules import RUN_TO_PILE


@cache
def has_tactics(game: Game, protocol: str) -> bool:
    """Whether the game's own `tactics` package has a module of this name."""
    package = claimed(game.definition, "tactics")
    return bool(package and find_spec(f"{package}.{protocol}"))


@cache
def tactics_for(game: Game, protocol: str) -> Any:
    """The module that meets a protocol for this game: its own, or else the general one."""
    if has_tactics(game, protocol):
        module = import_module(f"{claimed(game.definition, 'tactics')}.{protocol}")
        if protocol == "moves" and not (hasattr(module, "rate_move") and hasattr(module, "DEPTH")):
            raise ValueError(f"{module.__name__} must define rate_move and DEPTH, by which greedy chooses its moves")
        return module
    if protocol == "moves":
        rating = "position_rating" if game.rules.HIDES_CARDS else "score_rating"
        if RUN_TO_PILE in game.definition.moves and not game.rules.EXTRA_PLACES:
            rating = "run_rating"
        return import_module(f"patience_agents.search.{rating}")
    if protocol == "solver":
        return import_module("patience_agents.search.solver")
    raise ValueError(f"this needs hand-written {protocol}, which {game.id} does not have")


@cache
def kernel_for(game: Game, make_kernel: Callable[..., Any], *tactics: Any) -> Callable[..., Any]:
    """Call `make_kernel(rules, *tactics)`, and give the kernel the game's description as its first argument.

    If all the tactics are `GENERAL`, the kernel calls the rules by address, and so is compiled once for all games.
    Otherwise the game's rules are compiled into it.
    """
    is_general = all(getattr(module, "GENERAL", False) for module in tactics)
    rules = ANY_GAME if is_general else game.playing_rules
    return partial(make_kernel(rules, *tactics), describe(game.rules))


def choose_features(game: Game, asked: str | None, protocol: str = "features") -> str:
    """Check the setting `features`. It defaults to "tuned" if the game's tactics meet the protocol, else "generic"."""
    if asked is None:
        return "tuned" if has_tactics(game, protocol) else "generic"
    if asked not in ("generic", "tuned"):
        raise ValueError(f"features must be 'generic' or 'tuned', not {asked!r:.60}")
    if asked == "tuned" and not has_tactics(game, protocol):
        raise ValueError(f"{game.id} has no tuned features: use the generic ones")
    return asked
