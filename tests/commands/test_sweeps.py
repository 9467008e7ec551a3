import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import psutil
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers import wait_for
from patience_agents import solve_many, sweep
from patience_agents.experiments.sweep import read_experiment
from patience_agents.runtime.workers import ClusterLostError, WorkerLostError, Workers

EXPERIMENT = """
games = ["UpAndUpStock-v0"]
agents = ["greedy", "ppo"]
seeds = [0, 5]
deals = 300
first_deal = 0
steps = 12_000
bound = true

[settings]
learning_rate = [1e-3, 3e-4]
layers = [16, 8]
"""


def written(tmp_path, text):
    (tmp_path / "experiment.toml").write_text(text)
    return tmp_path / "experiment.toml"


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two worker processes, whose working folder is not the caller's."""
    distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as scheduler:
        (tmp_path / "elsewhere").mkdir()
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            scheduler.scheduler_address,
            "--host",
            "127.0.0.1",
        ]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        workers = [subprocess.Popen(command, cwd=tmp_path / "elsewhere", stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            scheduler.wait_for_workers(2, timeout=60)
            yield scheduler, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_gives_the_local_results_although_a_worker_dies(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (scheduler, workers), experiment = cluster, written(tmp_path, EXPERIMENT)
    local = sweep(experiment, "local", workers=1, progress=False)
    assert [(row["agent"], row["seed"]) for row in local.rows] == [
        ("greedy", None),
        *((f"ppo learning_rate={rate}", seed) for rate in (0.001, 0.0003) for seed in (0, 5)),
        ("solver", None),
    ]
    with ThreadPoolExecutor(1) as thread:
        remote = thread.submit(
            sweep,
            experiment,
            "remote",
            cluster=scheduler.scheduler_address,
            checkpoint_every=3000,
            progress=False,
        )
        wait_for(lambda: remote.done() or list(tmp_path.glob("remote/trained/*/checkpoint.safetensors")))
        assert not remote.done()
        workers[0].kill()
        assert remote.result(timeout=200).rows == local.rows
    assert not list((tmp_path / "elsewhere").glob("remote"))
    solved = partial(solve_many, "UpAndUpStock-v0", deals=range(30))
    assert list(solved(cluster=scheduler.scheduler_address)) == list(solved(workers=1))


def test_a_local_worker_that_dies_costs_only_time(tmp_path):
    def die_once(marker=tmp_path / "died"):
        if not marker.exists():
            marker.touch()
            os._exit(1)
        return "done"

    def job():
        results.append((yield die_once))

    results = []
    with Workers(2) as workers:
        workers.run(job() for _ in range(4))
    assert results == ["done"] * 4


def test_a_call_that_ends_every_worker_says_how_to_go_on():
    def job():
        yield partial(os._exit, 1)

    with Workers(2) as workers, pytest.raises(WorkerLostError, match="--resume"):
        workers.run([job()])


@pytest.mark.parametrize("count", [1, 2])
def test_a_call_that_exits_reaches_the_caller(count):
    def job():
        yield partial(sys.exit, 3)

    with Workers(count) as workers, pytest.raises(SystemExit, match="3"):
        workers.run([job()])


def test_losing_the_scheduler_says_how_to_go_on(tmp_path):
    pytest.importorskip("distributed", reason="the cluster extra is not installed")
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", "--host", "127.0.0.1", "--port", "0"]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", tmp_path / "address"]
    scheduler = subprocess.Popen(command, stderr=subprocess.DEVNULL)

    def jobs():
        yield (lambda: (yield os.getpid))()
        yield (lambda: (yield scheduler.kill() or os.getpid))()

    try:
        wait_for(
            lambda: (tmp_path / "address").exists() and (tmp_path / "address").read_text().endswith("}"), scheduler
        )
        address = json.loads((tmp_path / "address").read_text())["address"]
        with pytest.raises(ClusterLostError, match="--resume"), Workers(cluster=address) as workers:
            workers.run(jobs())
    finally:
        scheduler.kill()
        scheduler.wait()


def test_no_more_workers_start_than_there_are_jobs():
    def job():
        yield os.getpid

    def processes():
        return {child.pid for child in psutil.Process().children() if "popen_loky" in " ".join(child.cmdline())}

    before = processes()
    with Workers(12) as workers:
        workers.run([job(), job()])
        assert len(processes() - before) == 2


@pytest.mark.parametrize("deals", [np.arange(3), pd.RangeIndex(3), pd.Series([0, 1, 2])])
def test_deals_may_be_any_sequence(deals):
    assert [found.deal for found in solve_many("UpAndUp-v0", deals=deals, workers=1)] == [0, 1, 2]


def test_a_sweep_plays_the_validation_deals_unless_it_says_otherwise(tmp_path):
    text = 'games = "AcesUp-v0"\nagents = "greedy"\ndeals = 2\n'
    for more, first in (("", 2**31), ("first_deal = 0", 0)):
        assert read_experiment(written(tmp_path, text + more), {}).deals.numbers.tolist() == [first, first + 1]


def test_each_choice_of_avoid_loops_is_set_against_greedy_with_the_same(tmp_path):
    text = 'games = "Klondike-v0"\nagents = ["random", "greedy"]\ndeals = 5\n[options]\navoid_loops = [true, false]'
    rows = sweep(written(tmp_path, text), tmp_path / "out", workers=1, progress=False).rows
    assert [row["avoid_loops"] for row in rows] == [True, False, True, False]
    for random, greedy in zip(rows[:2], rows[2:], strict=True):
        assert random["score_diff"] == pytest.approx(random["mean_score"] - greedy["mean_score"])
        assert greedy["random_score_diff"] == pytest.approx(-random["score_diff"])


def test_rewards_can_be_swept(tmp_path):
    text = 'games = "AcesUp-v0"\nagents = ["greedy", "ppo"]\n[options]\nreward = ["win", "score"]'
    greedy, *learners = read_experiment(written(tmp_path, text), {}).trials
    assert (greedy.name, [(trial.name, trial.recipe.settings["win_share"]) for trial in learners]) == (
        "greedy",
        [("ppo reward=win", 1), ("ppo reward=score", 0)],
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_experiment_is_read_in_the_usual_encodings(tmp_path, encoding):
    (tmp_path / "saved.toml").write_bytes(f"# café\n{EXPERIMENT}".replace("\n", "\r\n").encode(encoding))
    saved, clean = (read_experiment(path, {}) for path in (tmp_path / "saved.toml", written(tmp_path, EXPERIMENT)))
    assert saved.as_json() == clean.as_json()


def test_one_failed_trial_does_not_lose_the_others(cli, tmp_path):
    text = 'games = "AcesUp-v0"\nagents = ["ppo"]\ndeals = 20\nsteps = 500\n[settings]\nlearning_rate = [1e29, 1e-3]'
    status, output, errors = cli("sweep", written(tmp_path, text), "--out", tmp_path / "out", "--workers", 1, "--json")
    assert (status, [row["agent"] for row in json.loads(output)]) == (2, ["ppo learning_rate=0.001"])
    assert "1 failed" in errors
    assert "ppo learning_rate=1e+29" in (tmp_path / "out/report.html").read_text()


def test_options_multiply_only_the_games_that_have_them(tmp_path):
    text = 'games = ["AcesUp-v0", "UpAndUp-v0"]\nagents = ["greedy"]\n[options]\ncards = [15, 20]'
    trials = read_experiment(written(tmp_path, text), {}).trials
    assert [trial.config.rule_options.get("cards") for trial in trials] == [None, 15, 20]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("seeds", "seed", "unknown key 'seed': did you mean 'seeds'"),
        ("learning_rate", "learningrate", "did you mean 'learning_rate'"),
        ("[settings]", "[setings]", "did you mean 'settings'"),
        ("deals = 300", "deals = 300 300", "line 5"),
        ("bound = true", 'bound = "yes"', "bound must be True or False"),
        ("bound = true", "format = 2", "format 2"),
        ("[0, 5]", "[0, 0]", "listed twice"),
        ("[1e-3, 3e-4]", "[]", "lists no values"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, old, new, cause):
    with pytest.raises(ValueError, match=cause):
        read_experiment(written(tmp_path, EXPERIMENT.replace(old, new)), {})


KEYS = [
    "games",
    "agents",
    "seeds",
    "deals",
    "first_deal",
    "steps",
    "bound",
    "options",
    "settings",
    "options.cards",
    "settings.layers",
    "format",
]
VALUES = [
    "1",
    "-1",
    "0.5",
    "true",
    '""',
    '"ppo"',
    '"UpAndUp-v0"',
    "[]",
    "[1]",
    "[[1, 2]]",
    '["ppo", 1]',
    "{}",
    "{a = 1}",
    "nan",
    "1979-05-27",
    "9" * 30,
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES), max_size=3))
def test_any_file_is_usable_or_clearly_refused(tmp_path, entries):
    path = written(
        tmp_path,
        "\n".join(f"{key} = {value}" for key, value in ({"games": '"UpAndUp-v0"'} | entries).items()),
    )
    try:
        is_sound = bool(json.dumps(read_experiment(path, {}).as_json(), allow_nan=False))
    except ValueError as error:
        is_sound = str(error).startswith(str(path))
    assert is_sound
