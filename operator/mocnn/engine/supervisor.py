"""Sees work through to a result: caching, slots, retries and stalls.

One pass calls `collect`, then `want` for all that should run, then `assign`. Only once the state is saved does `act`
touch the runner, so a kill at any line leaves nothing that the state doesn't know of.
"""

from datetime import datetime, timedelta
from typing import Any

from mocnn.api.base import digest
from mocnn.api.status import Cause
from mocnn.documents.attempts import Failure, Heartbeat
from mocnn.engine.runner import Runner
from mocnn.engine.state import AttemptRecord, State, TaskRecord
from mocnn.store import CorruptError, Store
from mocnn.store.base import Document
from mocnn.tasks.base import Attempt, Task

MAX_ATTEMPTS = 3
_SECOND_LOOK = timedelta(seconds=30)  # the store may only just be back, and the next heartbeat on its way
_PERMANENT = ("OutOfMemory", "Stalled", "TrainerTooOld")
_DELETED = Cause(reason="JobDeleted", message="Its Job was deleted.")
_NO_RESULT = Cause(reason="NoResult", message="The trainer ended without leaving a result.")


class Supervisor:
    """Decides, for one pass, which attempts run, and records how those that ended went."""

    def __init__(self, state: State, store: Store, runner: Runner, now: datetime) -> None:
        self._state, self.store, self.runner, self.now = state, store, runner, now
        self._slots = 0 if state.spec.suspend else state.spec.slots
        self._stall = timedelta(seconds=state.spec.trainer.stall_seconds)
        # Before any result is read: a task seen to have ended has written all that it ever will.
        self._statuses = runner.observe()
        self._wanted: dict[str, tuple[TaskRecord[Any], Task]] = {}

    @property
    def has_room(self) -> bool:
        return len(self._wanted) < self._slots

    @property
    def obstacle(self) -> Cause | None:
        """Why a task is waiting, if one is."""
        return next(
            filter(None, (self.obstacle_of(record) for record in self._state.records() if record.current)), None
        )

    def obstacle_of(self, record: TaskRecord[Any]) -> Cause | None:
        run = self._statuses.get(record.current.attempt.name) if record.current else None
        return run.cause if run and run.stage == "waiting" else None

    def gpu_seconds(self, record: TaskRecord[Any]) -> float:
        """The attempt under way included."""
        return record.gpu_seconds + (self._held(record.current, None) if record.current else 0)

    def collect(self) -> None:
        for record in self._state.records():
            if record.current:
                self._follow(record, record.current)

    def want(self, record: TaskRecord[Any], task: Task) -> None:
        """Ask for open work to run, unless the cache has its result."""
        if record.current or not self._accept(record, self._next_attempt(record, task)):
            self._wanted[record.id] = (record, task)

    def withdraw_all(self) -> None:
        self._wanted.clear()

    def assign(self) -> None:
        """Give the slots to the wanted work, running work first, and take them from the rest."""
        ranked = sorted(self._wanted.values(), key=lambda pair: (not self._is_running(pair[0]), not pair[0].current))
        chosen = {record.id: (record, task) for record, task in ranked[: self._slots]}
        for record in self._state.records():
            if record.current and (record.id not in chosen or self._is_outdated(record.current)):
                self._release(record)

        live = {name for name, run in self._statuses.items() if run.is_live}
        live |= {current.attempt.name for current in self._current_attempts()}
        for record, task in chosen.values():
            # An earlier attempt that is winding down is still writing the checkpoint for this one.
            if len(live) < self._slots and not any(name.rpartition("-")[0] == record.id for name in live):
                record.current = AttemptRecord(attempt=self._next_attempt(record, task), settings=self._settings(task))
                record.attempts += 1
                record.started = record.started or self.now
                live.add(record.current.attempt.name)

    def act(self) -> None:
        tasks = {current.attempt.name: current.attempt for current in self._current_attempts()}
        for name in self._statuses.keys() - tasks.keys():
            self.runner.stop(name)
        for name, attempt in tasks.items():
            if name not in self._statuses:
                self.store.save(attempt.key, attempt)
                self.runner.start(attempt)

    def _follow(self, record: TaskRecord[Any], current: AttemptRecord) -> None:
        run = self._statuses.get(current.attempt.name)
        if run is None:
            if current.seen:
                self._conclude(record, current.attempt, None if self._state.spec.suspend else _DELETED)
            return

        current.seen = True
        if run.started != current.running_since:  # it has started, or its pod was lost
            record.gpu_seconds += self._held(current, None)
            current.running_since, current.gpus = run.started, run.gpus
            current.checked, current.heartbeat, current.missed_heartbeats = self.now, None, 0
        if run.stage == "ended":
            self._conclude(record, current.attempt, run.cause or _NO_RESULT, ended=run.ended)
        elif run.stage == "lost":
            self._conclude(record, current.attempt, None)
        elif run.stage == "running" and self._has_stalled(current):
            message = f"The trainer made no progress for {self._stall.total_seconds():.0f} s (trainer.stallSeconds)."
            self._conclude(record, current.attempt, Cause(reason="Stalled", message=message))

    def _has_stalled(self, current: AttemptRecord) -> bool:
        """Compares the trainer's clock only with itself, so that skew can't look like a stall."""
        if not current.checked or self.now - current.checked < (
            _SECOND_LOOK if current.missed_heartbeats else self._stall
        ):
            return False
        previous, beat = current.heartbeat, self._load(current.attempt.heartbeat_key, Heartbeat)
        current.checked, current.heartbeat = self.now, beat.time if beat else None
        current.missed_heartbeats = current.missed_heartbeats + 1 if current.heartbeat == previous else 0
        return current.missed_heartbeats > 1

    def _conclude(
        self, record: TaskRecord[Any], attempt: Attempt, cause: Cause | None, ended: datetime | None = None
    ) -> None:
        """A valid result is the only success; `cause` is the runner's account, should there be none."""
        self._release(record, ended)
        if self._accept(record, attempt) or cause is None:
            return
        if cause is _NO_RESULT and self.store.read(attempt.result_key) is not None:
            cause = Cause(reason="CorruptResult", message=f"{attempt.result_key} is not a valid result.")
        failure = self._load(attempt.failure_key, Failure) or Failure(
            **cause.plain(), permanent=cause.reason in _PERMANENT
        )
        record.failed_attempts += 1
        if failure.permanent or record.failed_attempts >= MAX_ATTEMPTS:
            record.failure, record.ended = Cause(reason=failure.reason, message=failure.message), self.now

    def _accept(self, record: TaskRecord[Any], attempt: Attempt) -> bool:
        record.result = self._load(attempt.result_key, attempt.task.outcome)
        if record.result:
            record.result_key, record.image, record.ended = attempt.result_key, attempt.task.image, self.now
        return record.result is not None

    def _release(self, record: TaskRecord[Any], ended: datetime | None = None) -> None:
        if record.current:
            record.gpu_seconds += self._held(record.current, ended)
        record.current = None

    def _held(self, current: AttemptRecord, ended: datetime | None) -> float:
        if not current.running_since or not current.checked:
            return 0
        # With no end on record, don't charge for a long time in which nobody was watching.
        ended = ended or min(self.now, current.checked + self._stall)
        return current.gpus * max(0.0, (ended - current.running_since).total_seconds())

    def _load(self, key: str, kind: type[Document]) -> Document | None:
        """What is damaged counts as missing, and the next attempt replaces it."""
        try:
            return self.store.load(key, kind)
        except CorruptError:
            return None

    def _next_attempt(self, record: TaskRecord[Any], task: Task) -> Attempt:
        return Attempt(owner=self._state.uid, name=f"{record.id}-{record.attempts + 1}", task=task)

    def _settings(self, task: Task) -> str:
        return digest(task.pod(self._state.spec))

    def _is_outdated(self, current: AttemptRecord) -> bool:
        return not current.running_since and current.settings != self._settings(current.attempt.task)

    def _current_attempts(self) -> list[AttemptRecord]:
        return [record.current for record in self._state.records() if record.current]

    @staticmethod
    def _is_running(record: TaskRecord[Any]) -> bool:
        return bool(record.current and record.current.running_since)
