"""Flags that several commands share, and reading the values that people type in them."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from patience_agents.solving.search import Budget

IDS = "an id such as AcesUp-v0, or module:Id for a game of your own"

Env = Annotated[str, Argument(metavar="GAME", help=f"The game: {IDS}.")]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="A game's option, such as cards=20. `rules` lists them. Repeatable."),
]
Resume = Annotated[bool, Option("--resume", help="Carry on from what --out holds, redoing no finished part.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what an earlier command wrote to --out.")]
WorkerCount = Annotated[int | None, Option("--workers", help="How many processes. By default, one for each core.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Use this Dask scheduler's workers, not local ones.")]
Nodes = Annotated[int | None, Option(help="The most positions to search for each solution. By default, 20000000.")]
Megabytes = Annotated[int | None, Option(help="The solver's memory in each worker. By default, 256.")]
Deck = Annotated[str | None, Option(metavar="CARDS", help='A deck in dealing order, such as "QD KD ...".')]
Pysol = Annotated[str | None, Option(metavar="N", help="PySolFC's deal with this number, such as 123456 or ms24.")]
Board = Annotated[
    Path | None,
    Option(metavar="FILE", help="A file with one position: a pile on each line, or as another program writes it."),
]
AllowPickle = Annotated[
    bool, Option("--allow-pickle", help="Open Stable-Baselines3 .zip files, which can execute any code.")
]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]


def given(**values: Any) -> dict[str, Any]:
    """Leave out the flags that were not used, so that the Python function's defaults apply."""
    return {name: value for name, value in values.items() if value is not None}


def read_budget(nodes: int | None, megabytes: int | None) -> "Budget":
    from patience_agents.solving.search import Budget  # This loads Numba, which --help does without.

    return Budget(**given(nodes=nodes, megabytes=megabytes))


def read_assignments(assignments: list[str] | None) -> dict[str, Any]:
    """Read the NAME=VALUE of each --set or --param."""
    values = {}
    for assignment in assignments or ():
        name, _, text = map(str.strip, assignment.partition("="))
        if not (name and text):
            raise ValueError(f"expected NAME=VALUE, not {assignment!r:.60}")
        if name in values:
            raise ValueError(f"{name} is set twice")
        values[name] = _read_value(text)
    return values


def _read_value(text: str) -> Any:
    """Read true or false in any case, a number, or a list such as [64,32]. Anything else stays text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    readers: list[Any] = [json.loads] if text.startswith("[") else [int, float]
    for read in readers:
        with suppress(ValueError, RecursionError):
            return read(text)
    return text


def read_deal_range(text: str) -> range:
    """Read `N` as the first N deals, or `FIRST:END` as those from FIRST up to but not including END."""
    if found := re.fullmatch(r"(?:(\d{0,19}):)?(\d{1,19})", re.sub(r"[\s_]", "", text)):
        deals = range(int(found[1] or 0), int(found[2]))
        if deals and deals.stop < 2**63:
            return deals
    raise ValueError(f"--deals takes a count, such as 1000, or a range, such as 0:1000, not {text!r:.60}")
