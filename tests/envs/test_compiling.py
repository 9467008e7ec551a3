"""The cache of machine code, the notice of compiling, and Numba's traps. Most of these need a fresh process."""

import gc
import io
import os
import platform
import re
import shutil
import subprocess
import sys
import threading
from contextlib import redirect_stderr
from types import ModuleType, SimpleNamespace
from unittest.mock import Mock

import numba
import numpy as np
import pytest
from tqdm import tqdm

from helpers import ROOT
from patience_gym.jit import cache, notice
from patience_gym.jit.compiler import cache_of, inlined, kernel

FIRST_STEP = """
import gymnasium as gym
from patience_gym import Rules, register
from patience_gym.rules import DISCARD

@register
class Tiny(Rules):
    id = "Tiny-v0"
    piles = 2
    perfect_score = 10
    moves = (DISCARD,)

    def can_discard(self, table, pile):
        return True

env = gym.make("Tiny-v0", observation="compact")
env.reset(seed=0)
print(env.step(1)[1])
"""
NOTICE = "patience-gym: compiling the rules of Tiny, which is needed only once ...\n"
TWO_KERNELS = """
from patience_gym.jit.compiler import kernel
print(kernel(lambda: 1, "one")() + kernel(lambda: 2, "two")())
"""


def run(code, **environment):
    variables = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | environment
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr


@pytest.fixture
def install(tmp_path):
    """A copy of the package, with no machine code."""
    shutil.copytree(ROOT / "envs/patience_gym", tmp_path / "patience_gym", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """Kernels that this process compiles are kept in a new folder."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    numba.config.reload_config()
    yield tmp_path
    monkeypatch.undo()
    numba.config.reload_config()


def test_machine_code_is_cached_but_never_stale(install):
    edit_after_import = """
import pathlib, patience_gym.rules.base as rules
path = pathlib.Path(rules.__file__)
path.write_text(path.read_text().replace("return table.discarded", "return 5 * table.discarded"))
"""

    def step(first=""):
        return run(first + FIRST_STEP, PYTHONPATH=str(install))

    assert step(edit_after_import) == ("1.0", NOTICE)
    before = set(install.rglob("*.nbi"))
    assert step() == ("5.0", NOTICE)
    [compiled_again] = set(install.rglob("*.nbi")) - before
    assert "note_addresses" in compiled_again.name, "an edit to a game compiles only its rules"
    assert step() == ("5.0", "")

    for damaged in (compiled_again, compiled_again.with_suffix(".1.nbc")):
        assert damaged.stat().st_size
        damaged.write_bytes(b"")
        assert step() == ("5.0", NOTICE)
        assert step() == ("5.0", "")


def test_a_full_disk_only_means_compiling(install):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
    assert run(full + FIRST_STEP, PYTHONPATH=str(install), PYTHONDONTWRITEBYTECODE="1")[0] == "1.0"


def test_works_with_nowhere_to_write(install):
    # Files in the way of every cache folder stop root too, which permissions would not.
    for folder in [path for path in install.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    nowhere = str(install / "patience_gym/py.typed/home")
    before = sorted(install.rglob("*"))
    assert run(FIRST_STEP, PYTHONPATH=str(install), HOME=nowhere, XDG_CACHE_HOME=nowhere)[0] == "1.0"
    assert sorted(install.rglob("*")) == before


def was_cached(answer):
    """Run a new kernel for one of several versions of a game, which all have the same name."""
    game = ModuleType("Mine")
    game.ANSWER = answer
    ask = kernel(lambda: game.ANSWER)
    assert ask() == answer
    return bool(ask.stats.cache_hits)


def test_versions_of_one_name_are_all_kept(empty_cache):
    assert [was_cached(answer) for answer in (1, 2, 1, 2)] == [False, False, True, True]


def test_code_that_was_not_optimised_is_kept_apart(empty_cache, monkeypatch):
    was_cached(1)
    monkeypatch.setattr(numba.config, "OPT", 0)
    assert not was_cached(1)


def test_a_full_folder_loses_what_was_used_longest_ago_and_nothing_of_others(empty_cache, monkeypatch):
    was_cached(1)
    [folder] = empty_cache.iterdir()
    one_kernel = sum(path.stat().st_size for path in folder.iterdir())
    monkeypatch.setattr(cache, "FOLDER_BYTES", 2.5 * one_kernel)
    was_cached(2)
    foreign = folder / "script.simulate-12.py311.nbi"
    foreign.write_bytes(bytes(3 * one_kernel))
    for path in folder.iterdir():
        os.utime(path, (0, 0))

    assert [was_cached(answer) for answer in (1, 3)] == [True, False]
    assert [was_cached(answer) for answer in (1, 3, 2)] == [True, True, False]
    assert foreign.exists()


def test_a_note_lasts_as_long_as_its_machine_code(empty_cache):
    def called():
        new = kernel(lambda: 1)
        new()
        return cache_of(new)

    called().add_note("passed")
    assert called().has_note("passed")
    assert not called().has_note("something else")
    called().discard()
    assert not called().has_note("passed")


def test_a_log_gets_one_line(tmp_path):
    line = "patience-gym: compiling one, which is needed only once ...\n"
    assert run(TWO_KERNELS, NUMBA_CACHE_DIR=str(tmp_path)) == ("3", line)


def test_a_log_gets_that_line_apart_from_a_progress_bar(empty_cache, monkeypatch):
    log = io.StringIO()
    monkeypatch.setattr(notice, "_has_logged", threading.Event())
    with redirect_stderr(log), tqdm(total=3, bar_format="{n} of {total}"):
        kernel(lambda: 1, "one")()
    assert "patience-gym: compiling one, which is needed only once ..." in log.getvalue().splitlines()


class Terminal(io.StringIO):
    def isatty(self):
        return True

    def screens(self):
        """Each new picture on the screen, as its lines that are not blank."""
        lines = ["", ""]
        row = 0
        column = 0
        saved = None
        for part in re.split(r"(\r|\x1b\[?.)", self.getvalue()):
            match part:
                case "\r":
                    column = 0
                case "\x1bD":
                    row += 1
                case "\x1bM":
                    row -= 1
                    yield [line for line in lines if line]
                case "\x1b7":
                    saved = column
                case "\x1b8":
                    column = saved
                case "\x1b[K":
                    lines[row] = lines[row][:column]
                case _:
                    lines[row] = lines[row][:column] + part + lines[row][column + len(part) :]
                    column += len(part)


def test_a_terminal_shows_the_notice_below_a_progress_bar_and_then_clears_it(empty_cache, monkeypatch, capsys):
    terminal = Terminal()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "28")
    with redirect_stderr(terminal), tqdm(total=3, bar_format="{n} of {total}", mininterval=0) as bar:
        bar.update(kernel(lambda: 1, "one")())
        bar.update(kernel(lambda: 2, "two")())
    assert list(terminal.screens()) == [
        ["0 of 3", "patience-gym: compiling one"],
        ["0 of 3"],
        ["1 of 3", "patience-gym: compiling two"],
        ["1 of 3"],
    ]
    assert not capsys.readouterr().out


def test_a_notebook_gets_one_plain_output_that_ends_empty(tmp_path):
    nbclient = pytest.importorskip("nbclient")
    from nbformat.v4 import new_code_cell, new_notebook

    shown = []

    class Watching(nbclient.NotebookClient):
        def process_message(self, message, *rest):
            if message["msg_type"] == "update_display_data":
                shown.append(message["content"]["data"]["text/plain"].partition(",")[0])
            return super().process_message(message, *rest)

    notebook = new_notebook(cells=[new_code_cell(TWO_KERNELS)])
    # Numba keeps a cell's machine code in IPython's cache, whatever NUMBA_CACHE_DIR says.
    Watching(notebook).execute(env=os.environ | {"XDG_CACHE_HOME": str(tmp_path), "IPYTHONDIR": str(tmp_path)})
    shared, printed = notebook.cells[0].outputs
    assert shown == ["patience-gym: compiling one", "", "patience-gym: compiling two", ""]
    assert shared.data == {"text/plain": ""}
    assert (printed.name, printed.text) == ("stdout", "3\n")


def test_a_notice_is_cleared_where_it_was_shown_although_another_cell_runs(monkeypatch):
    shell = SimpleNamespace(execution_count=1)
    outputs = {1: Mock(), 2: Mock()}
    monkeypatch.setattr(notice, "notebook_shell", lambda: shell)
    monkeypatch.setattr(notice, "_output_of", outputs.get)
    monkeypatch.setattr(notice.multiprocessing, "parent_process", lambda: None)
    with notice.notice_of_compiling("one"):
        shell.execution_count = 2
    outputs[1].update.assert_called_with({"text/plain": ""}, raw=True)
    outputs[2].update.assert_not_called()


def test_the_garbage_collector_is_left_as_it_was(empty_cache):
    thresholds = gc.get_threshold()
    kernel(lambda: 1)()
    assert gc.isenabled()
    assert gc.get_threshold() == thresholds
    gc.disable()
    try:
        kernel(lambda: 2)()
        assert not gc.isenabled()
    finally:
        gc.enable()


@inlined
def double(number):
    return 2 * number


@inlined
def quadruple(number):
    return double(double(number))


def test_a_users_own_numba_function_may_call_ours_and_be_called_by_a_kernel(empty_cache):
    own = numba.njit(lambda number: quadruple(number) + 1)
    assert own(3) == 13
    assert kernel(lambda number: own(number) + double(number))(3) == 19


def shuffle_about(cube, records, back):
    cube[back, 1, back] = cube[0][back][np.uint8(1)] + cube[1, back].size + len(cube[back]) + cube[back][1, 2]
    records[back].grid[1, back] = records[0].grid[back][0] + records[0].grid.shape[1]
    records[0] = records[back]
    records[1] = records[1]


def test_a_kernel_indexes_and_copies_as_numpy_does(empty_cache):
    def result_of(function):
        cube = np.arange(24).reshape(2, 3, 4)
        records = np.arange(21, dtype=np.int16).view([("number", np.int16), ("grid", np.int16, (2, 3))])
        function(cube, records.view(np.recarray), -1)
        return cube.tolist(), records.tobytes()

    assert result_of(kernel(shuffle_about)) == result_of(shuffle_about)


def test_a_kernel_checks_each_axis_when_asked_to(empty_cache, monkeypatch):
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    numba.config.reload_config()
    read = kernel(lambda grid, row, column: grid[row][column])
    assert read(np.arange(6).reshape(2, 3), -2, 2) == 2
    for index in ((2, 0), (0, 3), (-3, 0)):
        with pytest.raises(IndexError):
            read(np.arange(6).reshape(2, 3), *index)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_threads_survive_a_fork_beside_torch():
    code = """
import os, signal, gymnasium as gym, numpy as np, torch
torch.ones(200, 200) @ torch.ones(200, 200)
envs = gym.make_vec("patience_gym:AcesUp-v0", 20_000, num_threads=2, observation="compact")
envs.reset(seed=0)
envs.step(np.full(20_000, 16))
child = os.fork()
signal.alarm(60)
total = int(envs.step(np.full(20_000, 16))[0].sum(dtype=int))
if child:
    os.waitpid(child, 0)
print(total, flush=True)
os._exit(0)
"""
    in_child, in_parent = run(code)[0].split()
    assert in_child == in_parent


def test_environments_load_neither_agents_nor_drawing_libraries():
    heavy = "{'torch', 'patience_agents', 'PIL', 'matplotlib'}"
    assert run(f"{FIRST_STEP}\nimport sys; print({heavy} & set(sys.modules))")[0] == "1.0\nset()"


def test_a_games_digest_does_not_depend_on_what_was_used_before():
    code = "from patience_gym import GAMES; print(sorted(GAMES[game].rules.__name__ for game in list(GAMES)[::{}]))"
    assert run(code.format(1))[0] == run(code.format(-1))[0]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="compiles for an Intel processor")
def test_observing_keeps_out_of_the_registers_that_slow_a_processor_down(tmp_path):
    compile_only = """
import numba, numpy as np, patience_gym
from patience_gym.engine import observation
rules = patience_gym.GAMES["AcesUp-v0"].rules
observe_default = observation.observing_kernels(observation.layout_of(rules))["default"]  # compiled, but never run
signature = numba.typeof(np.zeros(1, rules.RECORD)), numba.typeof(np.zeros((1, 1), np.float32))
observe_default.compile(signature)
print(observe_default.inspect_asm(signature))
"""
    features = "+avx512f,+avx512vl,+avx512bw,+avx512dq"
    processor = {"NUMBA_CPU_NAME": "skylake-avx512", "NUMBA_CPU_FEATURES": features}
    assembly, _ = run(compile_only, NUMBA_CACHE_DIR=str(tmp_path), **processor)
    assert "%ymm" in assembly
    assert "%zmm" not in assembly
