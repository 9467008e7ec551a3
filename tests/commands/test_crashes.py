"""Real processes, stopped in the middle of their work."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

from helpers import COMMAND, FIXTURES, wait_for
from patience_agents import train
from patience_agents.storage.checkpoint import Checkpoint

GAME, STEPS = "UpAndUpStock-v0", 100_000


@pytest.fixture
def start(tmp_path):
    """Starts the command line in a process group of its own, as a shell does."""
    started = []

    def run(*arguments, **options):
        def like_a_foreground_job():
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            options.get("prepare", lambda: None)()

        with (tmp_path / "output").open("w") as output:
            command = [*COMMAND, *map(str, arguments)]
            started.append(
                subprocess.Popen(
                    command,
                    stdout=output,
                    stderr=subprocess.PIPE,
                    text=True,
                    start_new_session=True,
                    preexec_fn=like_a_foreground_job,
                )
            )
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.wait()
        process.stderr.close()


def steps_saved(folder):
    path = folder / "checkpoint.safetensors"
    return Checkpoint.from_bytes(path.read_bytes(), path).steps if path.exists() else 0


@pytest.mark.parametrize("algo", ["ppo", "planner"])
def test_a_run_stopped_at_random_moments_ends_with_the_same_weights(start, tmp_path, algo):
    unbroken = train(GAME, tmp_path / "unbroken", algo=algo, steps=STEPS, progress=False)
    folder, rng = tmp_path / "broken", random.Random(0)
    command = [
        "train",
        GAME,
        "--algo",
        algo,
        "--steps",
        STEPS,
        "--checkpoint-every",
        1,
        "--out",
        folder,
        "--resume",
    ]
    for stop in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        saved, process = steps_saved(folder), start(*command)
        wait_for(lambda saved=saved: steps_saved(folder) > saved, process)
        time.sleep(rng.uniform(0, 0.15))
        os.killpg(process.pid, stop)
        errors = process.communicate(timeout=20)[1]
        assert f"resuming from step {saved}\n" in errors
        assert process.returncode == (130 if stop == signal.SIGINT else -stop)
        assert "Traceback" not in errors

    # The disk fills: the small files fit, but a checkpoint is cut short.
    saved = steps_saved(folder)
    process = start(*command, prepare=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)))
    assert process.communicate(timeout=120)[1].splitlines()[-1].startswith(f"error: {folder}/checkpoint.safetensors: ")
    assert 0 < steps_saved(folder) == saved < STEPS

    train(GAME, folder, resume=True, progress=False)
    assert (folder / "weights.safetensors").read_bytes() == (unbroken / "weights.safetensors").read_bytes()
    assert not list(folder.rglob("*.partial"))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_keeps_the_last_checkpoint(cli, tmp_path):
    folder = shutil.copytree(FIXTURES / "format-1/ppo-run", tmp_path / "run")
    saved = steps_saved(folder)
    (folder / ".checkpoint.safetensors.partial").symlink_to("/dev/full")
    status, _, errors = cli("train", GAME, "--out", folder, "--resume")
    assert (status, steps_saved(folder)) == (2, saved)
    assert f"{folder / 'checkpoint.safetensors'}: No space left on device" in errors


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("name", ["study.json", "games.csv", "report.html"])
def test_a_full_disk_names_a_studys_file(cli, tmp_path, name):
    (tmp_path / f".{name}.partial").symlink_to("/dev/full")
    status, _, errors = cli("benchmark", GAME, "--agents", "greedy", "--deals", 2, "--workers", 1, "--out", tmp_path)
    assert status == 2
    assert f"{tmp_path / name}: No space left on device" in errors


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_names_standard_output():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "rules", GAME], stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr) == (2, "error: standard output: No space left on device\n")


def test_a_file_that_cannot_grow_is_named_when_solutions_are_appended(tmp_path):
    resource = pytest.importorskip("resource", reason="needs a limit on the size of files")
    command = [*COMMAND, "solve", GAME, "--deals", "50", "--workers", "1", "--out", tmp_path]
    subprocess.run([*command[:-1], tmp_path / "first"], capture_output=True, check=True)  # so that nothing compiles
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (4096, 4096))
    done = subprocess.run(command, capture_output=True, text=True, check=False, preexec_fn=limit)
    assert done.returncode == 2
    assert f"{tmp_path / 'solutions.jsonl'}: File too large" in done.stderr


def test_ctrl_c_stops_the_solver_and_keeps_what_is_done(start, cli, tmp_path):
    command = [
        "solve",
        "AcesUp-v0",
        "--deals",
        "0:600",
        "--json",
        "--nodes",
        200_000,
        "--out",
        tmp_path / "solved",
    ]
    process = start(*command, "--workers", 2)
    wait_for(lambda: (tmp_path / "output").read_text().count("\n") > 5, process)
    workers = psutil.Process(process.pid).children()
    os.killpg(process.pid, signal.SIGINT)
    errors = process.communicate(timeout=20)[1]
    assert (process.returncode, "Traceback" in errors) == (130, False)
    wait_for(lambda: not any(is_alive(worker) for worker in workers))
    printed = (tmp_path / "output").read_text()

    _, output, errors = cli(*command, "--resume", "--workers", 1)
    assert 5 < int(errors.split("resuming from deck ")[1].split()[0]) < 600
    assert output.startswith(printed)
    assert [json.loads(line)["deal"] for line in output.splitlines()] == list(range(600))


def test_a_killed_benchmark_leaves_no_workers_and_redoes_nothing(start, cli, tmp_path):
    command = ["benchmark", GAME, "--agents", "ppo,greedy", "--steps", 2000, "--deals", 20_000]
    process = start(*command, "--out", tmp_path / "broken", "--workers", 2)
    wait_for(lambda: list(tmp_path.glob("broken/shards/*.safetensors")), process)
    workers = psutil.Process(process.pid).children()
    process.kill()
    wait_for(lambda: not any(is_alive(worker) for worker in workers))
    assert not (tmp_path / "broken/results.json").exists()

    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("broken/**/[!.]*.safetensors")}
    resumed = cli(*command, "--out", tmp_path / "broken", "--resume", "--json", "--workers", 1)[1]
    assert {path: path.stat().st_mtime_ns for path in kept} == kept
    assert json.loads(resumed) == json.loads(cli(*command, "--out", tmp_path / "unbroken", "--json", "--workers", 1)[1])
    assert (
        'deals was "0:20000:1" and is now "0:7:1"' in cli(*command[:-1], 7, "--out", tmp_path / "broken", "--resume")[2]
    )


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
