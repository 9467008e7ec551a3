"""Progress bars and notices go to standard error, which leaves standard output to the results."""

import sys
from typing import Any

from tqdm import tqdm

STANDARD_OUTPUT = "standard output"  # An error gives this as the name of the file.


def progress_bar(description: str, total: int, unit: str, shown: bool, done: int = 0) -> Any:
    interval = 0.2 if sys.stderr.isatty() else 10  # A log file needs only a few lines.
    return tqdm(
        desc=description, total=total, initial=done, unit=unit, unit_scale=True, disable=not shown, mininterval=interval
    )


def notify(message: str) -> None:
    """Print a notice, clear of any bar."""
    tqdm.write(message, file=sys.stderr)


def advance(bar: Any, amount: int) -> None:
    """Move a bar on, but not past its end, which training may overshoot as it finishes an update."""
    bar.update(min(amount, bar.total - bar.n))


def say(result: str) -> None:
    """Print a line of results, clear of any bar. It is flushed at once, so that stopping loses none."""
    try:
        if sys.stdout.isatty():
            tqdm.write(result)
        else:
            print(result, flush=True)
    except OSError as error:
        error.filename = STANDARD_OUTPUT
        raise
