"""Finding a user's `Design`, which a run's files know only by its name."""

import re
from pkgutil import resolve_name
from typing import Any

from patience_agents.storage.design import Design

_met: dict[str, Design] = {}  # in this process, the latest of each name


def as_design(given: Any) -> Design | None:
    """A `Design`, a class that stands for one, or `module:attribute` naming either. None for anything else."""
    if isinstance(given, str) and re.fullmatch(r"[\w.]+:[\w.]+", given):
        try:
            given = resolve_name(given)
        except (ModuleNotFoundError, AttributeError):
            return None
    if isinstance(given, type) and {"Learner", "BaseAlgorithm"} & {base.__name__ for base in given.__mro__}:
        given = Design(given.__name__, given)
    if not isinstance(given, Design):
        return None
    _met[given.name] = given
    return given


def find_design(request: Any, given: Any, called: str) -> Design:
    """That of a stored run. No code is run because a file names it."""
    if "design" not in request:
        raise ValueError(f"{called} was trained without a design, so it takes none")
    name = request["design"]
    design = _met.get(name) if given is None else as_design(given)
    if design is None or (design.name, design.kind) != (name, request["algo"]):
        raise ValueError(
            f"{called} is a run of the design {name!r:.60}, whose code is not in its files. Give that too: as "
            "design=... to load_agent, as algo=... to train, or as FOLDER+module:attribute in place of the folder"
        )
    return design
