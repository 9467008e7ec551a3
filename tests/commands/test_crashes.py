"""Commands that are stopped in the middle of their work, by a signal or by a full disk."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psutil
import pytest

from command_line import run_command
from helpers import COMMAND, FIXTURES, wait_for
from patience_agents import train
from patience_agents.storage.checkpoint import Checkpoint

GAME = "UpAndUpStock-v0"
STEPS = 60_000
needs_dev_full = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@pytest.fixture
def start(tmp_path):
    """Starts the command line as a shell starts a foreground job, in a process group of its own."""
    started = []

    def run(*arguments):
        with (tmp_path / "output").open("w") as output:
            process = subprocess.Popen(
                [*COMMAND, *map(str, arguments)],
                stdout=output,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
                preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
            )
        started.append(process)
        return process

    yield run
    for process in started:
        process.kill()
        process.wait()
        process.stderr.close()


@contextmanager
def files_limited_to(size):
    """As on a disk that is nearly full, a write past this many bytes is cut short."""
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))


def steps_saved(folder):
    path = folder / "checkpoint.safetensors"
    return Checkpoint.from_bytes(path.read_bytes(), path).steps if path.exists() else 0


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_run_stopped_at_random_moments_ends_with_the_same_weights(start, tmp_path):
    """Every algorithm saves in the same way. `test_training.py` stops and resumes each of them."""
    unbroken = train(GAME, tmp_path / "unbroken", steps=STEPS, validation_deals=0, progress=False)
    folder = tmp_path / "broken"
    command = ["train", GAME, "--steps", STEPS, "--checkpoint-every", 1, "--out", folder, "--resume"]
    rng = random.Random(0)
    for stop in (signal.SIGINT, signal.SIGKILL):
        saved = steps_saved(folder)
        process = start(*command)
        wait_for(lambda saved=saved: steps_saved(folder) > saved, process)
        time.sleep(rng.uniform(0, 0.15))
        os.killpg(process.pid, stop)
        errors = process.communicate(timeout=20)[1]
        assert f"resuming from step {saved}\n" in errors
        assert process.returncode == (130 if stop == signal.SIGINT else -stop)
        assert "Traceback" not in errors

    saved = steps_saved(folder)
    with files_limited_to(50_000):  # The small files fit, but a checkpoint does not.
        errors = run_command(*command).errors
    assert errors.splitlines()[-1].startswith(f"error: {folder}/checkpoint.safetensors: ")
    assert 0 < steps_saved(folder) == saved < STEPS

    train(GAME, folder, resume=True, progress=False)
    assert (folder / "weights.safetensors").read_bytes() == (unbroken / "weights.safetensors").read_bytes()
    assert not list(folder.rglob("*.partial"))


@needs_dev_full
def test_a_full_disk_keeps_the_last_checkpoint(tmp_path):
    folder = shutil.copytree(FIXTURES / "format-1/ppo-run", tmp_path / "run")
    saved = steps_saved(folder)
    (folder / ".checkpoint.safetensors.partial").symlink_to("/dev/full")
    status, _, errors = run_command("train", GAME, "--out", folder, "--resume")
    assert status == 2
    assert steps_saved(folder) == saved
    assert f"{folder / 'checkpoint.safetensors'}: No space left on device" in errors


@needs_dev_full
@pytest.mark.parametrize("name", ["study.json", "games.csv", "report.html"])
def test_a_full_disk_names_a_studys_file(tmp_path, name):
    (tmp_path / f".{name}.partial").symlink_to("/dev/full")
    done = run_command("benchmark", GAME, "--agents", "greedy", "--deals", 2, "--workers", 1, "--out", tmp_path)
    assert done.status == 2
    assert f"{tmp_path / name}: No space left on device" in done.errors


@needs_dev_full
def test_a_full_disk_names_standard_output():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "rules", GAME], stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 2
    assert done.stderr == "error: standard output: No space left on device\n"


def test_a_file_that_cannot_grow_is_named_when_solutions_are_appended(tmp_path):
    command = ["solve", GAME, "--deals", 50, "--workers", 1]
    assert run_command(*command).status == 0  # No machine code is then left to be written.
    with files_limited_to(4096):
        status, _, errors = run_command(*command, "--out", tmp_path)
    assert status == 2
    assert f"{tmp_path / 'solutions.jsonl'}: File too large" in errors


def test_ctrl_c_stops_the_solver_and_keeps_what_is_done(start, tmp_path):
    command = ["solve", "AcesUp-v0", "--json", "--nodes", 200_000, "--out", tmp_path / "solved", "--deals", "0:600"]
    run_command("solve", "AcesUp-v0", "--deals", 1)  # This compiles once what both workers would.
    process = start(*command, "--workers", 2)
    wait_for(lambda: (tmp_path / "output").read_text().count("\n") > 5, process)
    workers = psutil.Process(process.pid).children()
    os.killpg(process.pid, signal.SIGINT)
    errors = process.communicate(timeout=20)[1]
    assert process.returncode == 130
    assert "Traceback" not in errors
    wait_for(lambda: not any(map(is_alive, workers)))
    printed = (tmp_path / "output").read_text()

    _, output, errors = run_command(*command, "--resume", "--workers", 1)
    assert 5 < int(errors.split("resuming after ")[1].split()[0]) < 600
    assert output.startswith(printed)
    assert [json.loads(line)["deal"] for line in output.splitlines()] == list(range(600))


def test_a_killed_benchmark_leaves_no_workers_and_redoes_nothing(start, tmp_path):
    command = ["benchmark", GAME, "--agents", "ppo,greedy", "--pretrained", "--json", "--deals", 15_000]
    broken = tmp_path / "broken"
    unbroken = run_command(*command, "--out", tmp_path / "unbroken", "--workers", 1).output
    process = start(*command, "--out", broken, "--workers", 2)
    wait_for(lambda: list(broken.glob("shards/*.safetensors")), process)
    workers = psutil.Process(process.pid).children()
    process.kill()
    wait_for(lambda: not any(map(is_alive, workers)))
    assert not (broken / "results.json").exists()

    kept = {path: path.stat().st_mtime_ns for path in broken.rglob("[!.]*.safetensors")}
    resumed = run_command(*command, "--out", broken, "--resume", "--workers", 1).output
    assert {path: path.stat().st_mtime_ns for path in kept} == kept
    assert json.loads(resumed) == json.loads(unbroken)
    with_other_deals = run_command(*command[:-1], 7, "--out", broken, "--resume")
    assert 'deals was "0:15000:1" and is now "0:7:1"' in with_other_deals.errors
