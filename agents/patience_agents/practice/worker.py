"""One thread for the agents' work, so that none of it holds up a move, and no agent is asked twice at once."""

import threading
from collections.abc import Callable, Iterator


class Worker:
    """Jobs take turns, a step each. A step yields the notice to show meanwhile, or "" for none."""

    def __init__(self, changed: threading.Condition, publish: Callable[[], None], fail: Callable[[str], None]) -> None:
        self._changed, self._publish, self._fail = changed, publish, fail
        self._jobs: dict[str, tuple[str, Iterator[str]]] = {}
        self.is_busy = False

    @property
    def notices(self) -> list[str]:
        return list(dict.fromkeys(notice for notice, _ in self._jobs.values() if notice))

    def submit(self, key: str, notice: str, steps: Iterator[str]) -> None:
        """It replaces any job with this key. The caller holds the lock, as for `cancel`."""
        self._jobs[key] = notice, steps
        if not self.is_busy:
            self.is_busy = True
            threading.Thread(target=self._run, name="patience-gym table", daemon=True).start()

    def cancel(self, *keys: str) -> None:
        for key in keys:
            self._jobs.pop(key, None)

    def _run(self) -> None:
        while True:
            with self._changed:
                if not self._jobs:
                    self.is_busy = False
                    self._changed.notify_all()
                    return
                key, job = next(iter(self._jobs.items()))
            notice = failure = None
            try:
                notice = next(job[1], None)
            except Exception as error:  # a user's agent may fail in any way, and the table must outlive it
                failure = str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
                failure = f"{key[0].upper()}{key[1:]} failed: {failure:.400}"
            with self._changed:
                if self._jobs.get(key) is not job:
                    continue
                del self._jobs[key]
                if notice is not None:
                    self._jobs[key] = notice, job[1]
                if failure:
                    self._fail(failure)
                self._publish()
