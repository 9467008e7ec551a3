"""Progress bars and notices. They go to standard error, leaving standard output to results."""

import sys
from typing import Any

from tqdm import tqdm

STANDARD_OUTPUT = "standard output"  # as an error names it


def progress_bar(description: str, total: int, unit: str, shown: bool, done: int = 0) -> Any:
    interval = 0.2 if sys.stderr.isatty() else 10  # a log needs few lines
    return tqdm(
        desc=description, total=total, initial=done, unit=unit, unit_scale=True, disable=not shown, mininterval=interval
    )


def notify(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def advance(bar: Any, amount: int) -> None:
    """Move a bar on, but not past its end: training finishes the update that it is in."""
    bar.update(min(amount, bar.total - bar.n))


def say(result: str) -> None:
    """Print a line of results, clear of any bar. It is flushed, so stopping loses none."""
    try:
        if sys.stdout.isatty():
            tqdm.write(result)
        else:
            print(result, flush=True)
    except OSError as error:
        error.filename = STANDARD_OUTPUT
        raise
