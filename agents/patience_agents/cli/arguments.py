"""Flags that several commands share, and reading the values that people type in them."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from patience_agents.solving.search import Budget

IDS = "an id such as AcesUp-v0, or module:Id for a game of your own"

Env = Annotated[str, typer.Argument(metavar="ENV", help=f"The game: {IDS}.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="An environment option, such as cards=20. Repeatable."),
]
Param = Annotated[
    list[str] | None,
    typer.Option(
        "--param", metavar="NAME=VALUE", help="A setting, such as learning_rate=3e-4 or effort=0. Repeatable."
    ),
]
Steps = Annotated[int | None, typer.Option(help="Training steps. By default, the game's preset.")]
Device = Annotated[str, typer.Option(help="Where torch trains: cpu or cuda.")]
CheckpointEvery = Annotated[
    int | None, typer.Option(metavar="STEPS", help="Steps between checkpoints. By default, 500000.")
]
Resume = Annotated[bool, typer.Option("--resume", help="Carry on from what --out holds, redoing no finished part.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what an earlier run left in --out.")]
WorkerCount = Annotated[int | None, typer.Option("--workers", help="Local processes. By default, one for each core.")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use this Dask scheduler's workers instead.")]
Nodes = Annotated[
    int | None, typer.Option(help="The solver's budget of positions for each deck. By default, 20000000.")
]
Megabytes = Annotated[int | None, typer.Option(help="The solver's memory for each worker. By default, 256.")]
Board = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A position: one pile on each line, or as PySolFC or another solver writes it."),
]
AllowPickle = Annotated[
    bool, typer.Option("--allow-pickle", help="Open Stable-Baselines3 .zip files, which can run any code.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]


def given(**values: Any) -> dict[str, Any]:
    """The flags that were used, so that each default has one home: the Python function."""
    return {name: value for name, value in values.items() if value is not None}


def read_budget(nodes: int | None, megabytes: int | None) -> "Budget":
    from patience_agents.solving.search import Budget

    return Budget(**given(nodes=nodes, megabytes=megabytes))


def read_assignments(assignments: list[str] | None) -> dict[str, Any]:
    values = {}
    for assignment in assignments or ():
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not (name and equals and text):
            raise ValueError(f"expected NAME=VALUE, not {assignment!r:.60}")
        if name in values:
            raise ValueError(f"{name} is set twice")
        values[name] = _read_value(text)
    return values


def _read_value(text: str) -> Any:
    """True and false in any case, numbers, lists of numbers such as [64,32], or else the text itself."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for read in (int, float, json.loads) if text.startswith("[") else (int, float):
        try:
            return read(text)
        except (ValueError, RecursionError):
            continue
    return text


def read_deal_range(text: str) -> range:
    """`N` for the first N deals, or `FIRST:END` for FIRST up to but not including END."""
    found = re.fullmatch(r"(?:(\d{0,19}):)?(\d{1,19})", re.sub(r"[\s_]", "", text))
    if not found or not int(found[1] or 0) < int(found[2]) < 2**63:
        raise ValueError(f"--deals takes a count, such as 1000, or a range, such as 0:1000, not {text!r:.60}")
    return range(int(found[1] or 0), int(found[2]))
