"""The one seam through which all parallel work passes: a `concurrent.futures` executor, and jobs for it."""

import os
import queue
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from types import TracebackType
from typing import Any

from patience_gym.options import check_count

# A job runs in the calling process. Each call that it yields is run by a worker, and the result, or the
# exception, is sent back in. Calls carry all that they need, so workers share no files with the caller.
Job = Generator[Callable[[], Any], Any, None]

ATTEMPTS = 3  # at a call whose worker died
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Workers:
    """Local processes (all cores by default, or a thread if `count` is 1), or a Dask cluster."""

    def __init__(self, count: int | None = None, cluster: str | None = None) -> None:
        if cluster is not None and count is not None:
            raise ValueError("choose one of --workers and --cluster")
        self.cluster, self._client = cluster, None
        self._count = None if count is None else check_count("workers", count)

    def __enter__(self) -> "Workers":
        self.executor = self._start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._stop()

    @property
    def count(self) -> int:
        if self._client is not None:
            return max(sum(self._client.nthreads().values()), 1)
        from loky import cpu_count

        return self._count or cpu_count()

    def run(self, jobs: Iterable[Job]) -> None:
        for _ in self.progress(jobs):
            pass

    def progress(self, jobs: Iterable[Job]) -> Generator[None, None, None]:
        """Run the jobs, yielding whenever one has moved on. They are started only as workers come free."""
        waiting, running = iter(jobs), dict[Future[Any], tuple[Job, Callable[[], Any], int]]()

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
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, call, attempt = running.pop(future)
                error = future.exception()
                if isinstance(error, BrokenExecutor) and attempt < ATTEMPTS:
                    running[self._submit(call)] = job, call, attempt + 1
                elif error:
                    resume(job, job.throw, error)
                else:
                    resume(job, job.send, future.result())
            yield

    def _submit(self, call: Callable[[], Any]) -> "Future[Any]":
        try:
            return self.executor.submit(call)
        except BrokenExecutor:  # a local worker died, which takes its whole pool with it
            self._stop()
            self.executor = self._start()
            return self.executor.submit(call)

    def _start(self) -> Executor:
        if self.cluster is not None:
            self._client = _connect(self.cluster)
            return self._client.get_executor(pure=False)
        if self.count == 1:
            return _ThreadExecutor()
        from loky import ProcessPoolExecutor

        # Unlike the standard pool, this needs no `if __name__ == "__main__"` in a user's script.
        return ProcessPoolExecutor(self.count, initializer=_serve_only, initargs=(os.getpid(),), env=_ONE_THREAD)

    def _stop(self) -> None:
        if self._client is not None:
            self._client.close()
        elif isinstance(self.executor, _ThreadExecutor):
            self.executor.shutdown()
        else:
            self.executor.shutdown(kill_workers=True)  # type: ignore[call-arg]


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
            except Exception as error:
                future.set_exception(error)
