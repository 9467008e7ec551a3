"""The one line that tells a user that they are waiting for the compiler."""

import multiprocessing
import os
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

from patience_gym.notebook import notebook_shell

# A terminal's codes to go down a line and note the column; and to clear the rest of that line and come back.
_TO_LINE_BELOW = "\x1bD\x1b7\r"
_AND_BACK = "\x1b[K\x1b8\x1bM"
_has_logged = threading.Event()


@contextmanager
def notice_of_compiling(title: str) -> Iterator[None]:
    """Show the notice while a block runs."""
    shell = notebook_shell()
    cell = shell.execution_count if shell else None  # A table's thread may compile on while a later cell runs.
    _show(f"patience-gym: compiling {title}, which is needed only once ...", cell)
    try:
        yield
    finally:
        _show("", cell)


def _show(text: str, cell: int | None) -> None:
    is_worker = multiprocessing.parent_process() is not None
    under_jupyter = "JPY_PARENT_PID" in os.environ
    if cell is not None and not is_worker:
        _output_of(cell).update({"text/plain": text}, raw=True)
    elif sys.stderr is None or (is_worker and under_jupyter):  # a notebook would show each worker's line in red
        pass
    elif sys.stderr.isatty() and os.environ.get("TERM") != "dumb" and not under_jupyter:
        # The cursor's own line may hold a prompt, or a progress bar of any process.
        width = shutil.get_terminal_size().columns - 1
        print(_TO_LINE_BELOW + text[:width] + _AND_BACK, end="", file=sys.stderr, flush=True)
    elif not _has_logged.is_set():  # a file cannot be updated, so it gets only the first notice
        _has_logged.set()
        with _above_any_bar():
            print(text, file=sys.stderr)


@cache
def _output_of(cell: int) -> Any:
    """An output of the notebook's cell that is running, which all that cell's notices share."""
    from IPython.display import display

    with _above_any_bar():
        return display({"text/plain": ""}, raw=True, display_id=True)


def _above_any_bar() -> AbstractContextManager[None]:
    """Clear any progress bar, and draw it again below what a block writes."""
    from tqdm import tqdm

    # Making tqdm's lock would fix how `multiprocessing` starts processes.
    return tqdm.external_write_mode(file=sys.stderr, nolock=True)
