"""The `patience-gym` command: its subcommands, and how errors reach the user."""

import os
import sys
import warnings
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import NoReturn

import typer

from patience_agents.cli import citing, learning, practice, solving
from patience_agents.runtime.progress import STANDARD_OUTPUT
from patience_agents.storage.files import naming

INTERRUPTED = 130

app = typer.Typer(
    help="Train, compare, solve and play patience games.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (learning.benchmark, learning.train, learning.sweep, solving.solve, practice.play, practice.rules):
    app.command()(command)
app.command()(citing.cite)


def main(arguments: list[str] | None = None) -> NoReturn:
    """Run a command and exit. Bad input gets one line on standard error, and the status 2."""
    arguments = sys.argv[1:] if arguments is None else arguments
    sys.path.append(str(Path.cwd()))  # This finds `module:Id`. It comes last, so it hides no installed package.
    warnings.formatwarning = lambda message, *where, **line: f"warning: {message}\n"
    for stream in (sys.stdin, sys.stdout):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = app(arguments or ["--help"], prog_name="patience-gym", standalone_mode=False)
        with naming(STANDARD_OUTPUT):
            sys.stdout.flush()
    except (KeyboardInterrupt, typer.Abort):
        status = INTERRUPTED
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        _discard_output()
        status = 1
    except OSError as error:
        if error.filename == STANDARD_OUTPUT:
            _discard_output()
        _fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
    except (ValueError, MemoryError, BrokenExecutor) as error:
        _fail(", ".join([str(error) or "out of memory", *getattr(error, "__notes__", ())]))
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer's usage errors have this, but no public base class.
            raise
        _fail(f"{error.format_message()} See --help.")
    if status == INTERRUPTED:
        print("\ninterrupted; if there is an output folder, --resume carries on from it", file=sys.stderr)
    sys.exit(status or 0)


def _discard_output() -> None:
    """Drop unwritten output, or Python would try it again on exit and report that failure too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str) -> NoReturn:
    print(f"error: {' '.join(message.split())}", file=sys.stderr)
    sys.exit(2)
