"""Runs the `patience-gym` command in the test's own process, which saves importing torch and Numba again.

Start a real process, with `helpers.COMMAND`, only where the process is what is tested: crashes, signals and locks.
"""

import io
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

import pytest

from patience_agents.cli.main import main


class Finished(NamedTuple):
    status: int
    output: str
    errors: str


def run_command(*arguments, typed=""):
    """Run a command with `typed` as its standard input. Warnings go to pytest, so check them with `pytest.warns`."""
    output = io.StringIO()
    errors = io.StringIO()
    with (
        patch.object(sys, "stdin", io.StringIO(typed)),
        patch.object(sys, "path", list(sys.path)),  # The command changes this and the next for its whole process.
        patch.object(warnings, "formatwarning", warnings.formatwarning),
        redirect_stdout(output),
        redirect_stderr(errors),
        pytest.raises(SystemExit) as stopped,
    ):
        main([str(argument) for argument in arguments])
    return Finished(stopped.value.code, output.getvalue(), errors.getvalue())
