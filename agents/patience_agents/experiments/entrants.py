"""Named agents as a caller gives them, and telling when one has changed."""

import hashlib
import io
import secrets
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

from patience_agents.evaluation.evaluate import Evaluation, trained
from patience_gym.jit.classes import values_used
from patience_gym.jit.fingerprint import fingerprint

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


class Entrant(NamedTuple):
    name: str
    agent: Any
    place: int | None = None  # in a list of seeds


def list_entrants(agents: object) -> list[Entrant]:
    if not isinstance(agents, Mapping) or not agents or not all(isinstance(name, str) for name in agents):
        raise ValueError('agents must be a dict from names to agents, such as {"mine": model, "greedy": "greedy"}')
    entrants = []
    for name, given in agents.items():
        if not isinstance(given, list | tuple):
            entrants.append(Entrant(name, given))
        elif not given:
            raise ValueError(f"{name} lists no agents")
        else:
            entrants += [Entrant(name, agent, place) for place, agent in enumerate(given)]
    return entrants


def seeds_of(entrants: Sequence[Entrant], players: Sequence[Any]) -> list[int | None]:
    """Each one's training seed. Where those of a list are not all known and distinct, its places stand for them."""
    seeds = [player.seed if isinstance(player, Evaluation) else trained(player, "seed") for player in players]
    lists: dict[str, list[int | None]] = {}
    for entrant, seed in zip(entrants, seeds, strict=True):
        lists.setdefault(entrant.name, []).append(seed)
    are_known = {name: None not in own and len(set(own)) == len(own) for name, own in lists.items()}
    return [
        seed if entrant.place is None or are_known[entrant.name] else entrant.place
        for entrant, seed in zip(entrants, seeds, strict=True)
    ]


def digest_of(agent: Any) -> str:
    """Of its state, its own code, and the values that the code names. If in doubt, it differs."""
    content = io.BytesIO()
    try:
        _Describer(content).dump(agent)
    except Exception:  # pickling can fail in any way
        return secrets.token_hex(32)
    return hashlib.sha256(content.getbuffer()).hexdigest()


class _Describer(cloudpickle.Pickler):
    """Its pickles are never loaded. They spell out what a real one would only name."""

    def reducer_override(self, value: Any) -> Any:
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            return _holding(str(value.dtype), value.detach().cpu().double().numpy())  # its own pickle has an address
        if isinstance(value, FunctionType) and _is_users(value.__module__):
            return _holding(fingerprint(value.__code__), value.__defaults__, value.__kwdefaults__, values_used(value))
        if isinstance(value, type) and _is_users(value.__module__):
            return _holding(value.__qualname__, value.__bases__, _members(value))
        if isinstance(value, ModuleType) and _is_users(value.__name__):
            return _holding(value.__name__, _members(value))
        return super().reducer_override(value)


def _holding(*parts: Any) -> Any:
    return list, (), None, iter(parts)


def _members(holder: type | ModuleType) -> dict[str, Any]:
    members = vars(holder).items()
    return {
        name: value for name, value in members if not name.startswith(("__", "_abc")) or isinstance(value, FunctionType)
    }


def _is_users(module: str | None) -> bool:
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    is_ours = str(module).startswith(("patience_gym", "patience_agents"))
    return (
        module == "__main__"
        or module not in sys.modules
        or bool(file and not is_ours and not file.startswith(_LIBRARIES))
    )
