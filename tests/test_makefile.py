import os
import shutil
import subprocess
import sys

import pytest

from helpers import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make")


def make(folder, *arguments):
    """Returns what it printed, and whether the environment that was there before still is."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "PYTHON"))}
    command = ["make", "-f", ROOT / "Makefile", "venv", *arguments]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr, (folder / ".venv/.installed").exists()


def stand_in(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def test_an_environment_is_made_again_only_for_another_python(tmp_path):
    old = stand_in(tmp_path / ".venv/bin/python", "exit 1")
    for name in ("pyvenv.cfg", ".installed", "bin/pip"):
        (tmp_path / ".venv" / name).touch()
    said, is_kept = make(tmp_path, f"PYTHON={shutil.copy(old, tmp_path / 'python3.9')}")
    assert ("needs Python 3.11" in said, is_kept) == (True, True)
    assert not make(tmp_path, f"PYTHON={sys.executable}")[1]
    (tmp_path / ".venv/.installed").touch()
    assert [make(tmp_path, *named)[1] for named in ([f"PYTHON={sys.executable}"], [])] == [True, True]
    newer = stand_in(tmp_path / "newer", 'if [ "$1" = -m ]; then echo making "$@"; else echo 3.99; fi')
    assert "making -m venv --clear .venv" in make(tmp_path, f"PYTHON={newer}")[0]
