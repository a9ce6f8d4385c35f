"""Keeps torch from running more threads than it gets cores for."""

import logging
import math
import sys
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

log = logging.getLogger(__name__)

_WINDOW_SECONDS = 0.3
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 1.0, 30.0
_CROWDED = 0.25
"""Threads in the queue for a core, on average. One that shares its core with a busy process counts a half."""


class ThreadGovernor:
    """It gives up threads that have to queue for a core, and tries them again later.

    Every operation waits for its slowest thread, so a single one without a core can slow a training 70-fold.
    """

    def __init__(self) -> None:
        self._measured_at, self._queued = time.monotonic(), queued_seconds()
        self._given_up, self._retry_at, self._backoff = 0, 0.0, _FIRST_RETRY_SECONDS
        self._allowances: deque[int] = deque(maxlen=1)

    def allow(self, threads: int) -> None:
        """Changes how many it may have. Any thread may call this."""
        self._allowances.append(threads)

    def adjust(self) -> None:
        """Call often, from the thread that computes."""
        now, torch = time.monotonic(), sys.modules.get("torch")  # not every task pays for importing it
        if not torch or now < self._measured_at + _WINDOW_SECONDS:
            return
        if self._allowances:
            torch.set_num_threads(self._allowances.pop())
            self._given_up = 0
        queued, threads = queued_seconds(), torch.get_num_threads()
        queue_length = (queued - self._queued) / (now - self._measured_at)
        self._measured_at, self._queued = now, queued

        if queue_length > _CROWDED and threads > 1:
            surplus = min(math.ceil(queue_length), threads - 1)
            log.info("the cores are busy, so using %d of %d threads", threads - surplus, threads + self._given_up)
            torch.set_num_threads(threads - surplus)
            self._given_up, self._retry_at = self._given_up + surplus, now + self._backoff
            self._backoff = min(2 * self._backoff, _LAST_RETRY_SECONDS)
        elif not self._given_up:
            self._backoff = _FIRST_RETRY_SECONDS
        elif now >= self._retry_at:
            torch.set_num_threads(threads + self._given_up)
            self._given_up = 0


def queued_seconds() -> float:
    """Returns how long this process's threads have been ready to run with no core to run on. Only Linux says."""
    nanoseconds = 0
    for statistics in Path("/proc/self/task").glob("*/schedstat"):
        with suppress(OSError):  # the thread has ended
            _running, queued, _turns = statistics.read_text().split()
            nanoseconds += int(queued)
    return nanoseconds / 1e9
