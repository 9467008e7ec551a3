"""All parallel work passes through here: jobs, and a `concurrent.futures` executor that runs their calls."""

import itertools
import os
import queue
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import contextmanager, suppress
from typing import Any, Self

import loky

from patience_agents.runtime.progress import notify
from patience_gym.lowlevel import GameConfig, check_count

Call = Callable[[], Any]
# A job runs in the calling process. Each call that it yields is run by a worker, and the result or the exception is
# sent back into the job. A call carries all that it needs, so workers share no files with the caller.
Job = Generator[Call, Any, None]

MAX_WORKERS = 1024
ATTEMPTS = 3  # A call is tried so many times if its worker dies.
_QUIET_SECONDS = 5  # After so long without a result, we check that the cluster is still there.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_RESUME = "what was finished is kept in the output folder, if there is one, and --resume carries on from it"


class WorkerLostError(BrokenExecutor):
    """One call ended every worker that took it."""


class ClusterLostError(BrokenExecutor):
    """The scheduler is gone."""


class Workers:
    """Local processes, or the workers of a Dask cluster. Run jobs within a `with` block.

    Args:
        count: How many local processes to use. By default, one for each core. For 1, a thread is used instead.
        cluster: The address of a Dask scheduler.
    """

    def __init__(self, count: int | None = None, cluster: str | None = None) -> None:
        if cluster is not None and count is not None:
            raise ValueError("choose one of --workers and --cluster")
        self.cluster = cluster
        self._local_count = loky.cpu_count() if count is None else check_count("workers", count, most=MAX_WORKERS)
        self.is_in_process = cluster is None and self._local_count == 1
        self._client: Any = None
        self._executor: Any = None
        self._own_pools: dict[Future[Any], Any] = {}  # of the calls that are on their last attempt
        self._processes = 0
        self._is_waiting = False

    def __enter__(self) -> Self:
        if self.cluster is not None:
            self._client = _connect(self.cluster)
            self._executor = self._client.get_executor(pure=False)
        return self

    def __exit__(self, *error: object) -> None:
        if self._client:
            self._client.close()
        else:
            self._stop_local()
        for pool in self._own_pools.values():
            pool.shutdown(kill_workers=True)

    @property
    def count(self) -> int:
        """How many calls can run at once."""
        return max(self._cluster_threads(), 1) if self._client else self._local_count

    def sent(self, config: GameConfig) -> GameConfig:
        """The game as a call must carry it, so that another process checks that it has the same rules."""
        return config if self.is_in_process else config.for_workers()

    def run(self, jobs: Iterable[Job]) -> None:
        """Run the jobs to their ends."""
        for _ in self.progress(jobs):
            pass

    def progress(self, jobs: Iterable[Job]) -> Generator[None, None, None]:
        """Run the jobs, and yield whenever one has moved on. A job is started only when a worker comes free."""
        waiting = iter(jobs)
        first_jobs = list(itertools.islice(waiting, self.count))
        waiting = itertools.chain(first_jobs, waiting)
        if not self._client and len(first_jobs) > self._processes:  # There are never more processes than jobs.
            self._stop_local()
            self._processes = len(first_jobs)
        running: dict[Future[Any], tuple[Job, Call, int]] = {}

        def resume(job: Job, result: Any = None, error: BaseException | None = None) -> None:
            with suppress(StopIteration):
                call = job.send(result) if error is None else job.throw(error)
                running[self._submit(call)] = (job, call, 1)

        while True:
            room = self.count + 1  # The spare call keeps the workers from waiting for this process.
            while len(running) < room and (job := next(waiting, None)):
                resume(job)
            if not running:
                return
            done = wait(running, _QUIET_SECONDS, FIRST_COMPLETED).done
            if not done:
                self._watch_cluster()
            for future in done:
                job, call, attempt = running.pop(future)
                if pool := self._own_pools.pop(future, None):
                    pool.shutdown(kill_workers=True)
                with self._reaching_cluster():
                    error = future.exception()
                if error is None:
                    resume(job, future.result())
                elif isinstance(error, BrokenExecutor) and attempt < ATTEMPTS:
                    submit = self._submit_alone if attempt + 1 == ATTEMPTS else self._submit
                    running[submit(call)] = (job, call, attempt + 1)
                elif isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":  # Dask has retried.
                    cause = f"a worker died at each attempt, perhaps for lack of memory; {_RESUME}"
                    resume(job, error=WorkerLostError(cause))
                else:
                    self._watch_cluster()
                    resume(job, error=error)
            yield

    def _submit(self, call: Call) -> Future[Any]:
        if self._client:
            with self._reaching_cluster():
                return self._executor.submit(call)
        if self._executor:
            with suppress(BrokenExecutor):  # A process that dies takes its whole pool with it.
                return self._executor.submit(call)
            self._stop_local()
        self._executor = _ThreadExecutor() if self.is_in_process else _new_pool(self._processes)
        return self._executor.submit(call)

    def _submit_alone(self, call: Call) -> Future[Any]:
        """Give a call a pool of its own. A death fails all of a pool's calls, and does not say which one caused it."""
        if self._client or self.is_in_process:
            return self._submit(call)
        pool = _new_pool(1)
        future = pool.submit(call)
        self._own_pools[future] = pool
        return future

    def _stop_local(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)
        self._executor = None

    def _cluster_threads(self) -> int:
        with self._reaching_cluster():
            return sum(self._client.nthreads().values())

    def _watch_cluster(self) -> None:
        """Fail if the scheduler has gone. Workers may yet come, so having none is only reported."""
        was_waiting = self._is_waiting
        self._is_waiting = bool(self._client) and not self._cluster_threads()
        if self._is_waiting and not was_waiting:
            notify(f"waiting for workers at {self.cluster}; you may stop with Ctrl-C: {_RESUME}")

    @contextmanager
    def _reaching_cluster(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask has no single error for a lost scheduler.
            if self._client and (self._client.status != "running" or isinstance(error, OSError | CancelledError)):
                raise ClusterLostError(f"lost the Dask scheduler at {self.cluster}; {_RESUME}") from error
            raise


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--cluster needs Dask: install patience-gym with its 'cluster' extra") from None
    try:
        return Client(address, timeout=15, set_as_default=False)
    except OSError as error:
        raise OSError(f"no Dask scheduler answered at {address}") from error


def _new_pool(processes: int) -> Any:
    """Unlike the standard pool, this one needs no `if __name__ == "__main__"` in a user's script."""
    return loky.ProcessPoolExecutor(processes, initializer=_follow_parent, initargs=(os.getpid(),), env=_ONE_THREAD)


def _follow_parent(parent: int) -> None:
    """Make a worker leave Ctrl-C to its parent process, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


class _ThreadExecutor:
    """Runs calls on one daemon thread.

    Compiled code cannot be interrupted, so Ctrl-C needs the main thread to be free. The standard pool of threads will
    not do, since Python waits for its calls before it exits.
    """

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._is_closed = False
        threading.Thread(target=self._serve, daemon=True).start()

    def submit(self, call: Call) -> Future[Any]:
        future: Future[Any] = Future()
        self._calls.put((future, call))
        return future

    def shutdown(self, kill_workers: bool) -> None:
        """Drop the calls that have not begun. The signature is that of loky's executor."""
        self._is_closed = True
        self._calls.put(None)

    def _serve(self) -> None:
        while (item := self._calls.get()) and not self._is_closed:
            future, call = item
            try:
                future.set_result(call())
            except BaseException as error:  # Even SystemExit is passed on, or the caller would wait for ever.
                future.set_exception(error)
