"""Numba's traps. Each needs a fresh process."""

import os
import platform
import shutil
import subprocess
import sys

import pytest

from helpers import ROOT

ONLY_THE_RULES = "patience-gym: compiling the rules of AcesUp, which later runs reuse ...\n"
FIRST_STEP = """
import gymnasium as gym
env = gym.make("patience_gym:AcesUp-v0")
env.reset(options={"deck": [rank + suit for suit in "CDHS" for rank in "A23456789TJQK"]})
print(env.step(1)[1])
"""


def run(code, prefix=(), **environment):
    variables = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | environment
    done = subprocess.run(
        [*prefix, sys.executable, "-c", code],
        env=variables,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr


@pytest.fixture
def install(tmp_path):
    shutil.copytree(ROOT / "envs/patience_gym", tmp_path / "patience_gym", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def test_machine_code_is_cached_but_never_stale(install):
    def step():
        output, errors = run(FIRST_STEP, PYTHONPATH=str(install))
        return output, "compiling" in errors

    assert step() == ("1.0", True)
    assert step() == ("1.0", False)
    rules = install / "patience_gym/rules/base.py"
    rules.write_text(rules.read_text().replace("return table.discarded", "return 5 * table.discarded"))
    assert run(FIRST_STEP, PYTHONPATH=str(install)) == ("5.0", ONLY_THE_RULES)
    assert len(list(install.rglob("*note_addresses*.nbi"))) == 1, "superseded files are cleared out"

    for kind in ("nbi", "nbc"):
        for path in install.rglob(f"*note_addresses*.{kind}"):
            path.write_bytes(b"")
        assert [step(), step()] == [("5.0", True), ("5.0", False)]


def test_an_edit_after_the_import_does_not_label_the_old_code(install):
    edit = """
import pathlib, patience_gym.rules.base as rules
path = pathlib.Path(rules.__file__)
path.write_text(path.read_text().replace("return table.discarded", "return 5 * table.discarded"))
"""
    assert [run(code, PYTHONPATH=str(install))[0] for code in (edit + FIRST_STEP, FIRST_STEP)] == ["1.0", "5.0"]


def test_a_full_disk_only_means_compiling(install):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
    assert run(full + FIRST_STEP, PYTHONPATH=str(install), PYTHONDONTWRITEBYTECODE="1")[0] == "1.0"


def test_works_with_nowhere_to_write(install):
    # Files in the way of every cache folder stop root too, which permissions would not.
    for folder in [path for path in install.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    nowhere, before = str(install / "patience_gym/py.typed/home"), sorted(install.rglob("*"))
    assert run(FIRST_STEP, PYTHONPATH=str(install), HOME=nowhere, XDG_CACHE_HOME=nowhere)[0] == "1.0"
    assert sorted(install.rglob("*")) == before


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
from patience_gym.engine import kernels, observation
rules = patience_gym.GAMES["AcesUp-v0"].rules
observe_default = kernels._observing_kernels(observation.layout_of(rules))[1]  # this processor may not run it
signature = numba.typeof(np.zeros(1, rules.RECORD)), numba.typeof(np.zeros((1, 1), np.float32))
observe_default.compile(signature)
print(observe_default.inspect_asm(signature))
"""
    features = "+avx512f,+avx512vl,+avx512bw,+avx512dq"
    processor = {"NUMBA_CPU_NAME": "skylake-avx512", "NUMBA_CPU_FEATURES": features}
    assembly, _ = run(compile_only, NUMBA_CACHE_DIR=str(tmp_path), **processor)
    assert "%ymm" in assembly
    assert "%zmm" not in assembly
