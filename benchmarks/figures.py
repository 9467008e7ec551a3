"""Printing a figure and, with `--publish`, storing it for `make docs` to write into the manual."""

import argparse
import inspect
import os
import platform
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from patience_agents.storage.files import FORMAT, write_file, write_json

STORED = Path(__file__).parent / "figures"
DOCS = Path(__file__).parents[1] / "docs"


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, allow_abbrev=False)
    parser.add_argument(
        "--publish", action="store_true", help="store the figures that the manual shows, for `make docs`"
    )
    return parser


def run_sections(parser: argparse.ArgumentParser, *sections: Callable[..., None]) -> None:
    """Run those that `--only` names, giving each the parser's other arguments that it takes."""
    named = {section.__name__: section for section in sections}
    parser.add_argument("--only", nargs="+", choices=named, default=list(named))
    arguments = vars(parser.parse_args())
    for name, section in named.items():
        if name in arguments["only"]:
            section(**{taken: arguments[taken] for taken in inspect.signature(section).parameters})


def report(name: str, headings: Sequence[str], rows: Iterable[Sequence[object]], picture: bytes | None = None) -> None:
    body = [[str(cell) for cell in row] for row in rows]
    for row in (headings, ["---"] * len(headings), *body):
        print("| " + " | ".join(row) + " |")
    print(hardware(), end="\n\n", flush=True)
    if "--publish" in sys.argv and is_in_manual(name):
        figure = {"command": whole_command(), "hardware": hardware(), "headings": headings, "rows": body}
        write_json(STORED / f"{name}.json", {"format": FORMAT, **figure})
        if picture:
            write_file(DOCS / f"images/{name}.png", picture)


def whole_command() -> str:
    """The command that is running, less the options that pick some of a table's rows."""
    parser = parser_for(None)
    parser.add_argument("--games", "--rows", nargs="+")
    _, arguments = parser.parse_known_args()
    return shlex.join(["python", f"benchmarks/{Path(sys.argv[0]).name}", *arguments])


def is_in_manual(name: str) -> bool:
    pages = DOCS.parent / "README.md", *DOCS.glob("*.md")
    return any(re.search(rf"<!-- (table|picture): {name}[ ,]", page.read_text("utf-8")) for page in pages)


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{named[1] if named else platform.processor()}, {os.cpu_count()} cores"
