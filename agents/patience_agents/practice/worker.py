"""One thread for the agents' work, so that none of it holds up a move, and no agent is asked twice at once."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple


class Job(NamedTuple):
    """`work` runs in the worker's thread. `finish` is then given its result, with the lock held."""

    work: Callable[[], Any]
    finish: Callable[[Any], None]
    notice: str = ""  # to show meanwhile
    fail: Callable[[str], None] | None = None  # in place of the worker's own


class Worker:
    """Does jobs in turn. A job that has been cancelled or replaced is never finished, so no stale result is shown.

    Args:
        changed: The lock on the table. Callers of this class's methods hold it.
        publish: Called after each job, to show what has changed.
        fail: Called with a sentence in place of a job's `finish`, if its work raised an error.
    """

    def __init__(self, changed: threading.Condition, publish: Callable[[], None], fail: Callable[[str], None]) -> None:
        self._changed = changed
        self._publish = publish
        self._fail = fail
        self._jobs: dict[str, Job] = {}
        self.is_busy = False

    @property
    def notices(self) -> list[str]:
        return list(dict.fromkeys(job.notice for job in self._jobs.values() if job.notice))

    def submit(self, name: str, job: Job) -> None:
        """Add a job, in place of any with this name. The name begins the sentence if it fails."""
        self._jobs[name] = job
        if not self.is_busy:
            self.is_busy = True
            threading.Thread(target=self._run, name="patience-gym table", daemon=True).start()

    def cancel(self, *names: str) -> None:
        for name in names:
            self._jobs.pop(name, None)

    def cancel_all(self) -> None:
        self._jobs.clear()

    def _run(self) -> None:
        while True:
            with self._changed:
                if not self._jobs:
                    self.is_busy = False
                    self._changed.notify_all()
                    return
                name, job = next(iter(self._jobs.items()))
            try:
                finish = partial(job.finish, job.work())
            except Exception as error:  # A user's agent may fail in any way, and the table must outlive it.
                cause = str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
                finish = partial(job.fail or self._fail, f"{name} failed: {cause:.400}")
            with self._changed:
                if self._jobs.get(name) is job:
                    del self._jobs[name]
                    finish()
                    self._publish()
