"""Local workers and Dask clusters, and what happens when they die."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import psutil
import pytest

from helpers import wait_for
from patience_agents import solve_many, sweep
from patience_agents.runtime.workers import ClusterLostError, WorkerLostError, Workers

GAME = "UpAndUpStock-v0"
EXPERIMENT = f"""
games = ["{GAME}"]
agents = ["greedy", "ppo"]
seeds = [0, 5]
deals = 100
first_deal = 0
steps = 6000
bound = true

[settings]
learning_rate = [1e-3, 3e-4]
layers = [16, 8]
"""
ONLY_LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def job_of(call, results=None):
    result = yield call
    if results is not None:
        results.append(result)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two worker processes, whose working folder is not the caller's."""
    distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as scheduler:
        (tmp_path / "elsewhere").mkdir()
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address, *ONLY_LOCAL]
        command += ["--nthreads", "1", "--no-nanny"]
        workers = [subprocess.Popen(command, cwd=tmp_path / "elsewhere", stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            scheduler.wait_for_workers(2, timeout=60)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.slow
def test_a_cluster_gives_the_local_results_although_a_worker_dies(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    address, workers = cluster
    (tmp_path / "experiment.toml").write_text(EXPERIMENT)
    local = sweep("experiment.toml", "local", workers=1, progress=False)
    assert [(row["agent"], row["seed"]) for row in local.rows] == [
        ("greedy", None),
        ("ppo learning_rate=0.001", 0),
        ("ppo learning_rate=0.001", 5),
        ("ppo learning_rate=0.0003", 0),
        ("ppo learning_rate=0.0003", 5),
        ("solver", None),
    ]
    with ThreadPoolExecutor(1) as thread:
        remote = thread.submit(sweep, "experiment.toml", "remote", cluster=address, checkpoint_every=2000)
        wait_for(lambda: remote.done() or list(tmp_path.glob("remote/trained/*/checkpoint.safetensors")))
        assert not remote.done()
        workers[0].kill()
        assert remote.result(timeout=200).rows == local.rows
    assert not (tmp_path / "elsewhere/remote").exists()
    solved = partial(solve_many, GAME, deals=range(30))
    assert list(solved(cluster=address)) == list(solved(workers=1))


def test_losing_the_scheduler_says_how_to_go_on(tmp_path):
    pytest.importorskip("distributed", reason="the cluster extra is not installed")
    file = tmp_path / "address"
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", "--port", "0", "--scheduler-file", file]
    scheduler = subprocess.Popen([*command, *ONLY_LOCAL], stderr=subprocess.DEVNULL)

    def jobs():
        yield job_of(os.getpid)
        scheduler.kill()
        yield job_of(os.getpid)

    try:
        wait_for(lambda: file.exists() and file.read_text().endswith("}"), scheduler)
        address = json.loads(file.read_text())["address"]
        with pytest.raises(ClusterLostError, match="--resume"), Workers(cluster=address) as workers:
            workers.run(jobs())
    finally:
        scheduler.kill()
        scheduler.wait()


def test_a_local_worker_that_dies_costs_only_time(tmp_path):
    def die_once(marker=tmp_path / "died"):
        if not marker.exists():
            marker.touch()
            os._exit(1)
        return "done"

    results = []
    with Workers(2) as workers:
        workers.run(job_of(die_once, results) for _ in range(4))
    assert results == ["done"] * 4


def test_a_call_that_ends_every_worker_says_how_to_go_on_and_fails_no_other(tmp_path):
    marker = tmp_path / "given up"

    def deadly_job():
        with pytest.raises(WorkerLostError, match="--resume"):
            yield partial(os._exit, 1)
        marker.touch()

    def outlast_it():
        while not marker.exists():
            time.sleep(0.01)
        return "done"

    results = []
    with Workers(2) as workers:
        workers.run([deadly_job(), job_of(outlast_it, results)])
    assert results == ["done"]


@pytest.mark.parametrize(("count", "processes"), [(1, 0), (12, 2)])
def test_no_more_workers_start_than_there_are_jobs_and_an_exit_reaches_the_caller(count, processes):
    def children():
        return {child.pid for child in psutil.Process().children() if "popen_loky" in " ".join(child.cmdline())}

    before = children()
    with Workers(count) as workers:
        workers.run([job_of(os.getpid), job_of(os.getpid)])
        assert len(children() - before) == processes
        with pytest.raises(SystemExit, match="3"):
            workers.run([job_of(partial(sys.exit, 3))])


@pytest.mark.parametrize("deals", [np.arange(3), pd.RangeIndex(3), pd.Series([0, 1, 2])])
def test_deals_may_be_any_sequence(deals):
    assert [found.deal for found in solve_many(GAME, deals=deals, workers=1)] == [0, 1, 2]
