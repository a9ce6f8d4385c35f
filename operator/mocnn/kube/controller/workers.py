"""A thread for each resource that has something to do, so that one with a dead store delays no other."""

import logging
import math
import threading
import time
from collections.abc import Callable

from prometheus_client import Counter, Histogram

from mocnn.api.errors import MocnnError

log = logging.getLogger(__name__)

Key = tuple[str, str, str]
_SECONDS = Histogram("mocnn_reconcile_seconds", "Time taken by one pass over one resource.")
_ERRORS = Counter("mocnn_reconcile_errors", "Passes that could not read or update their resource.")


class Workers:
    """Takes the passes over each resource one after another, whenever they are due."""

    def __init__(self, sync: Callable[[str, str, str], float | None], *, retry_seconds: float) -> None:
        """`sync` takes a kind, a namespace and a name, and returns the seconds until it is due again, if ever."""
        self._sync, self._retry_seconds = sync, retry_seconds
        self._changed = threading.Condition()
        self._due: dict[Key, float] = {}
        self._alarms: dict[Key, threading.Event] = {}
        self._busy_since: dict[Key, float] = {}
        self._halted = False

    def wake(self, kind: str, namespace: str, name: str, within: float = 0) -> None:
        """Begin a pass in so many seconds at the latest. Calls that come before it begins add up to one."""
        key = (kind, namespace, name)
        with self._changed:
            self._due[key] = min(self._due.get(key, math.inf), time.monotonic() + within)
            if key not in self._alarms:
                self._alarms[key] = threading.Event()
                threading.Thread(target=self._work, args=(key, self._alarms[key]), daemon=True).start()
            self._alarms[key].set()

    def longest_pass(self) -> float:
        """Seconds that the oldest pass under way has taken."""
        with self._changed:
            return time.monotonic() - min(self._busy_since.values(), default=time.monotonic())

    def halt(self, timeout: float) -> bool:
        """Begin no more passes. Returns whether those under way ended in time."""
        with self._changed:
            self._halted = True
            return self._changed.wait_for(lambda: not self._busy_since, timeout)

    def _work(self, key: Key, alarm: threading.Event) -> None:
        while self._await_turn(key, alarm):
            delay = self._pass(key)
            with self._changed:
                if delay is not None:
                    self.wake(*key, within=delay)
                del self._busy_since[key]
                self._changed.notify_all()

    def _await_turn(self, key: Key, alarm: threading.Event) -> bool:
        """Returns False if no pass is due, ever."""
        while True:
            with self._changed:
                if self._halted or key not in self._due:
                    del self._alarms[key]
                    return False
                alarm.clear()
                if (wait := self._due[key] - time.monotonic()) <= 0:
                    del self._due[key]
                    self._busy_since[key] = time.monotonic()
                    return True
            alarm.wait(wait)

    def _pass(self, key: Key) -> float | None:
        try:
            with _SECONDS.time(), _ERRORS.count_exceptions():
                return self._sync(*key)
        except Exception as error:
            subject = dict(zip(("kind", "namespace", "resource"), key, strict=True))
            log.warning("Will retry: %s", error, exc_info=not isinstance(error, MocnnError), extra=subject)
            return self._retry_seconds
