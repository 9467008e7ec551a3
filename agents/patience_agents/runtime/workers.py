"""The one seam through which all parallel work passes: a `concurrent.futures` executor, and jobs for it."""

import itertools
import os
import queue
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import contextmanager, suppress
from types import TracebackType
from typing import Any

from patience_agents.runtime.progress import notify
from patience_gym.lowlevel import GameConfig, check_count

# A job runs in the calling process. Each call that it yields is run by a worker, and the result, or the
# exception, is sent back in. Calls carry all that they need, so workers share no files with the caller.
Job = Generator[Callable[[], Any], Any, None]

MAX_WORKERS = 1024
ATTEMPTS = 3  # at a call whose worker died
_PATIENCE = 5  # seconds without a result, after which a cluster is asked how it is
_DISCONNECTED = OSError, CancelledError
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


_RESUME = "what was finished is kept in the output folder, if there is one, and --resume carries on from it"


class WorkerLostError(BrokenExecutor):
    """One call ended every worker that took it."""


class ClusterLostError(BrokenExecutor):
    """The scheduler is gone."""


class Workers:
    """Local processes (all cores by default, or a thread if `count` is 1), or a Dask cluster."""

    def __init__(self, count: int | None = None, cluster: str | None = None) -> None:
        if cluster is not None and count is not None:
            raise ValueError("choose one of --workers and --cluster")
        self.cluster, self._client = cluster, None
        self._count = None if count is None else check_count("workers", count, most=MAX_WORKERS)
        self.executor: Executor | None = None
        self._processes, self._told_of_waiting = 0, False

    def __enter__(self) -> "Workers":
        if self.cluster is not None:
            self._client = _connect(self.cluster)
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if self._client is not None:
            self._client.close()
        else:
            self._stop()

    @property
    def count(self) -> int:
        if self._client is not None:
            with self._reaching_cluster():
                return max(sum(self._client.nthreads().values()), 1)
        from loky import cpu_count

        return self._count or cpu_count()

    @property
    def is_in_process(self) -> bool:
        return self.cluster is None and self.count == 1

    def sent(self, config: GameConfig) -> GameConfig:
        """The game as a call for these workers must carry it."""
        return config if self.is_in_process else config.for_workers()

    def run(self, jobs: Iterable[Job]) -> None:
        for _ in self.progress(jobs):
            pass

    def progress(self, jobs: Iterable[Job]) -> Generator[None, None, None]:
        """Run the jobs, yielding whenever one has moved on. They are started only as workers come free."""
        waiting, running = iter(jobs), dict[Future[Any], tuple[Job, Callable[[], Any], int]]()
        first = list(itertools.islice(waiting, self.count))
        waiting = itertools.chain(first, waiting)
        if self._client is None and len(first) > self._processes:  # no more processes than jobs
            self._stop()
            self._processes = len(first)

        def resume(job: Job, step: Callable[[Any], Callable[[], Any]], value: Any) -> None:
            try:
                call = step(value)
            except StopIteration:
                return
            running[self._submit(call)] = job, call, 1

        while True:
            room = self.count + 1  # one to spare, so that no worker waits for this process
            while len(running) < room and (job := next(waiting, None)):
                resume(job, job.send, None)
            if not running:
                return
            done = wait(running, _PATIENCE, FIRST_COMPLETED).done
            if not done:
                self._watch_cluster()
            for future in done:
                job, call, attempt = running.pop(future)
                with self._reaching_cluster():
                    error = future.exception()
                if isinstance(error, BrokenExecutor) and attempt < ATTEMPTS:
                    running[self._submit(call)] = job, call, attempt + 1
                elif isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
                    lost = WorkerLostError(f"a worker died at each attempt, perhaps for lack of memory; {_RESUME}")
                    resume(job, job.throw, lost)
                elif error:
                    self._watch_cluster()
                    resume(job, job.throw, error)
                else:
                    resume(job, job.send, future.result())
            yield

    def _watch_cluster(self) -> None:
        """Fail if the scheduler has gone. Workers may yet come, so having none is only reported."""
        if self._client is not None:
            with self._reaching_cluster():
                idle = not self._client.nthreads()
            if idle and not self._told_of_waiting:
                notify(f"waiting for workers at {self.cluster}; you may stop with Ctrl-C: {_RESUME}")
            self._told_of_waiting = idle

    @contextmanager
    def _reaching_cluster(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask has no one error for this
            if self._client is None or (self._client.status == "running" and not isinstance(error, _DISCONNECTED)):
                raise
            raise ClusterLostError(f"lost the Dask scheduler at {self.cluster}; {_RESUME}") from error

    def _submit(self, call: Callable[[], Any]) -> "Future[Any]":
        try:
            self.executor = self.executor or self._start()
            with self._reaching_cluster():
                return self.executor.submit(call)
        except BrokenExecutor:  # a local worker died, which takes its whole pool with it
            if self._client is not None:
                raise
            self._stop()
            self.executor = self._start()
            return self.executor.submit(call)

    def _start(self) -> Executor:
        if self._client is not None:
            return self._client.get_executor(pure=False)
        if self.count == 1:
            return _ThreadExecutor()
        from loky import ProcessPoolExecutor

        # Unlike the standard pool, this needs no `if __name__ == "__main__"` in a user's script.
        return ProcessPoolExecutor(self._processes, initializer=_serve_only, initargs=(os.getpid(),), env=_ONE_THREAD)

    def _stop(self) -> None:
        if isinstance(self.executor, _ThreadExecutor):
            self.executor.shutdown()
        elif self.executor is not None:
            self.executor.shutdown(kill_workers=True)  # type: ignore[call-arg]
        self.executor = None


def run_here(jobs: Iterable[Job]) -> None:
    """In the calling thread, where a debugger can follow them and errors pass straight up."""
    for job in jobs:
        with suppress(StopIteration):
            call = next(job)
            while True:
                call = job.send(call())


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--cluster needs Dask: install patience-gym with its 'cluster' extra") from None
    try:
        return Client(address, timeout=15, set_as_default=False)
    except OSError as error:
        raise OSError(f"no Dask scheduler answered at {address}") from error


def _serve_only(parent: int) -> None:
    """Leave Ctrl-C to the parent process, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


class _ThreadExecutor(Executor):
    """One daemon thread. Compiled code cannot be interrupted, so Ctrl-C needs the main thread free."""

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._closed = False
        threading.Thread(target=self._serve, daemon=True).start()

    def submit(self, call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Future[Any]":
        future: Future[Any] = Future()
        self._calls.put((future, lambda: call(*args, **kwargs)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closed = True
        self._calls.put(None)

    def _serve(self) -> None:
        while (item := self._calls.get()) and not self._closed:
            future, call = item
            try:
                future.set_result(call())
            except BaseException as error:  # even SystemExit, or the caller would wait for ever
                future.set_exception(error)
