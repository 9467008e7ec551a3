"""Games that are written as a module of compiled functions on the record."""

import inspect
from functools import cache, partial
from types import ModuleType
from typing import Any, cast

from patience_gym.jit.compiler import inlined
from patience_gym.jit.fingerprint import fingerprint
from patience_gym.jit.mistakes import RulesError
from patience_gym.rules.constants import constants
from patience_gym.rules.contract import check_limits
from patience_gym.rules.kinds import DEAL, DISCARD, PLAY_STOCK, SHIFT, Kind, Move, list_moves
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import MAX_PLACES, NO_MOVE, Record

REQUIRED = (
    *("PILES", "MOVES", "OPTIONS", "PILE_FACTS", "SUITS_MATTER", "STOCK_FACE_UP"),
    *("shuffle", "lay_out", "mark_legal", "play", "count_score", "perfect_score", "write_pile_facts", "check_position"),
)


def adapt(module: ModuleType) -> CompiledRules:
    if missing := [name for name in REQUIRED if not hasattr(module, name)]:
        raise RulesError(f"the module {module.__name__} lacks {', '.join(missing)}")
    return _adapt(module, tuple(id(getattr(module, name)) for name in REQUIRED))


@cache
def _adapt(module: Any, version: tuple[int, ...]) -> CompiledRules:
    """`version` tells a reloaded module from what it was."""
    try:
        check_limits(module.PILES, len(module.MOVES), module.OPTIONS, NO_MOVE)
        if module.MOVES[-1] != "end":
            raise RulesError("the last of MOVES must be 'end'")
    except RulesError as error:
        raise RulesError(f"{module.__name__}: {error}") from None
    usual = list_moves((DISCARD, SHIFT, PLAY_STOCK, DEAL), min(module.PILES, MAX_PLACES))
    by_name = {move.name: move for move in usual}
    actions = [by_name.get(name) or _unusual(name) for name in module.MOVES]
    members = {name: getattr(module, name) for name in REQUIRED} | constants(module.PILES, (), actions, module.OPTIONS)
    sheets = dict.fromkeys(_sheet(source) for source in (inspect.getmodule(module.play), module))
    members |= {
        "PILE_FACTS": tuple(module.PILE_FACTS),
        "DOMINANCES": (),
        "can_arise": _anything,
        "reveal": _anything,
        "RULE_SHEET": "\n\n".join(filter(None, sheets)),
    }
    members |= playing_at_once(module.play)
    rules = as_module(f"{module.__name__}_{fingerprint(*members.values())}", module.__name__, module.__name__, members)
    vars(rules)["__getattr__"] = partial(getattr, module)
    return rules


def as_module(name: str, title: str, owner: str, members: dict[str, Any]) -> CompiledRules:
    """Cache files replace older ones of the same `owner`, and the notice of compiling gives the `title`."""
    rules = ModuleType(name)

    def attach(description: Any, tables: Any) -> ModuleType:
        return rules

    attach.__qualname__ = f"{name}.attach"
    vars(rules).update(members, owner=owner, title=title, attach=inlined(attach))
    return cast(CompiledRules, rules)


def playing_at_once(play: Any) -> dict[str, Any]:
    """The two halves of a hand-written `play`, which keeps the score as it goes."""
    return {"move_cards": play, "keep_score": _anything}


@inlined
def _anything(table: Record) -> bool:
    return True


def _unusual(name: str) -> Move:
    return Move(Kind("other", name.replace("{", "{{").replace("}", "}}"), "a move of this game's own"))


def _sheet(module: ModuleType | None) -> str | None:
    return (getattr(module, "_RULE_SHEET", None) or inspect.getdoc(module)) if module else None
