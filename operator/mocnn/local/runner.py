"""Runs each task as a child process."""

import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from mocnn.api.errors import BlockedError
from mocnn.api.status import Cause
from mocnn.engine.runner import AttemptStatus, Interruption, crash, interruption
from mocnn.engine.stored import stored_states
from mocnn.local.hardware import Hardware
from mocnn.store import DirectoryStore, keys
from mocnn.tasks.base import EXIT_INTERRUPTED, FILE_MISSING, TRAINER_TOO_OLD, Attempt, Task

_GRACE_SECONDS = 30
_TAIL_BYTES = 4096
_FOR_THE_ENGINE = (FILE_MISSING, TRAINER_TOO_OLD)


@dataclass
class _Child:
    attempt: Attempt
    process: subprocess.Popen[bytes]
    device: str
    log: Path
    started: datetime
    threads: int
    kill_at: float | None = None
    observed_ending: bool = False

    def tail(self) -> str:
        with self.log.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            return file.read().decode(errors="replace")

    def allow(self, threads: int) -> None:
        assert self.process.stdin
        self.threads = threads
        with suppress(OSError):  # it has just ended
            os.write(self.process.stdin.fileno(), b"%d\n" % threads)

    @property
    def interruption(self) -> Cause:
        return interruption(self.tail())


class ProcessRunner:
    """The runner of `mocnn run`, which shares this machine's cores and GPUs among its attempts."""

    def __init__(self, store: DirectoryStore, hardware: Hardware, env: dict[str, str]) -> None:
        self._store, self._hardware, self._env = store, hardware, env
        self._share = max(1, hardware.cores // len(hardware.devices))
        self._children: dict[str, _Child] = {}

    def observe(self) -> dict[str, AttemptStatus]:
        for name, child in list(self._children.items()):
            if child.kill_at and child.process.poll() is not None:
                self._forget(name)
            elif child.kill_at and time.monotonic() > child.kill_at:
                child.process.kill()
            elif child.process.poll() == EXIT_INTERRUPTED and child.interruption.reason not in _FOR_THE_ENGINE:
                cause = child.interruption
                self._forget(name)
                if cause.reason != "Interrupted":
                    raise BlockedError(cause.reason, cause.message)
                self.start(child.attempt)
        return {name: self._execution(child) for name, child in self._children.items()}

    def start(self, attempt: Attempt) -> None:
        if attempt.name in self._children:
            return
        busy = Counter(child.device for child in self._children.values() if child.process.poll() is None)
        device = min(self._hardware.devices, key=busy.__getitem__) if attempt.task.holds_gpu else "cpu"
        threads = self._free_cores(busy.total()) if attempt.task.takes_all_cores else self._share
        log = self._store.root / keys.resource(attempt.owner) / "logs" / f"{attempt.name}.log"
        log.parent.mkdir(parents=True, exist_ok=True)
        # -P: a user's own random.py or torch/ in the working directory must not be imported.
        command = [sys.executable, "-P", "-m", "mocnn_trainer", attempt.key]
        with log.open("ab") as output:
            process = subprocess.Popen(
                [*command, "--directory", self._store.root, "--device", device],
                env={
                    **os.environ,
                    "OMP_NUM_THREADS": str(threads),
                    "PYTORCH_ENABLE_MPS_FALLBACK": "1",  # Apple's GPUs lack a few operations
                    "PYTHONUTF8": "1",
                    "TMPDIR": str(self._store.scratch),
                    **self._env,
                },
                stdin=subprocess.PIPE,  # the trainer stops when this closes
                stdout=output,
                stderr=output,
                start_new_session=True,  # Ctrl-C reaches only us, and we stop it at a checkpoint
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same on Windows
            )
        self._children[attempt.name] = _Child(attempt, process, device, log, datetime.now(UTC), threads)

    def stop(self, name: str) -> None:
        if (child := self._children.get(name)) and not child.kill_at:
            assert child.process.stdin
            child.process.stdin.close()
            child.kill_at = time.monotonic() + _GRACE_SECONDS

    def find(self, kind: str, name: str) -> str | None:
        newest_first = reversed(stored_states(self._store))
        return next((each.uid for each in newest_first if (each.kind, each.name) == (kind, name)), None)

    def wait(self, seconds: float) -> None:
        """Returns early when a task ends."""
        self._lend_cores()
        deadline = time.monotonic() + seconds
        while self._children and time.monotonic() < deadline:
            if any(child.process.poll() is not None and not child.observed_ending for child in self._children.values()):
                return
            time.sleep(0.02)

    def under_way(self) -> list[tuple[Task, str]]:
        """Each running task, with the end of its log."""
        running = (child for child in self._children.values() if child.process.poll() is None)
        return [(child.attempt.task, child.tail()) for child in running]

    def close(self) -> None:
        for name in self._children:
            self.stop(name)
        while self.observe():
            time.sleep(0.02)

    def _free_cores(self, others: int) -> int:
        return max(self._share, self._hardware.cores - self._share * others)

    def _lend_cores(self) -> None:
        """The first task that can use them gets the cores of the empty slots, until those are filled again."""
        running = [child for child in self._children.values() if child.process.poll() is None]
        borrowers = [child for child in running if child.attempt.task.borrows_cores and not child.kill_at]
        for child in borrowers if "OMP_NUM_THREADS" not in self._env else ():
            threads = self._free_cores(len(running) - 1) if child is borrowers[0] else self._share
            if threads != child.threads:
                child.allow(threads)

    def _forget(self, name: str) -> None:
        with self._children.pop(name).process as process:
            process.wait()

    @staticmethod
    def _execution(child: _Child) -> AttemptStatus:
        code, gpus = child.process.poll(), int(child.device != "cpu")
        if code == EXIT_INTERRUPTED and child.interruption.reason in _FOR_THE_ENGINE:
            lost = Interruption(child.started, child.interruption)
            return AttemptStatus(stage="lost", started=child.started, gpus=gpus, interruption=lost)
        # Any other interruption is for the next `observe` to handle.
        if code is None or code == EXIT_INTERRUPTED:
            return AttemptStatus(stage="running", started=child.started, gpus=gpus)
        child.observed_ending = True
        cause = crash(code, child.tail()) if code else None
        return AttemptStatus(stage="ended", cause=cause, started=child.started, ended=datetime.now(UTC), gpus=gpus)
