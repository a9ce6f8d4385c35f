"""Decides which tasks run: the cache first, then the slots.

One pass calls `collect`, then `want` for all that should run, then `assign`. Only once the state is saved does `act`
touch the runner, so a kill at any line leaves nothing that the state doesn't know of.
"""

from datetime import datetime
from typing import Any

from mocnn.api.base import digest
from mocnn.api.status import Cause
from mocnn.engine.runner import Claim, Runner
from mocnn.engine.state import AttemptRecord, State, TaskRecord
from mocnn.engine.tracker import Tracker
from mocnn.store import Store
from mocnn.tasks.base import Attempt, Task


class Supervisor:
    """Sees a resource's tasks through one pass."""

    def __init__(self, state: State, store: Store, runner: Runner, now: datetime) -> None:
        self._state, self.store, self.runner, self.now = state, store, runner, now
        self._tracker = Tracker(state, store, now)
        self._slots = 0 if state.spec.suspend else state.spec.slots
        # Before any result is read: a task seen to have ended has written all that it ever will.
        self._statuses = runner.observe()
        self._wanted: dict[str, tuple[TaskRecord[Any], Task]] = {}
        self._shut_out: Cause | None = None

    @property
    def has_room(self) -> bool:
        return len(self._wanted) < self._slots

    @property
    def obstacle(self) -> Cause | None:
        """Why a task is waiting, if one is."""
        obstacles = (self.obstacle_of(record) for record in self._state.records() if record.current)
        return next(filter(None, obstacles), self._shut_out)

    def obstacle_of(self, record: TaskRecord[Any]) -> Cause | None:
        run = self._statuses.get(record.current.attempt.name) if record.current else None
        return run.cause if run and run.stage == "waiting" else None

    def gpu_seconds(self, record: TaskRecord[Any]) -> float:
        """It counts the attempt under way too."""
        under_way = self._state.unrecorded_gpu_seconds(record.current, self.now) if record.current else 0
        return record.gpu_seconds + under_way

    def collect(self) -> None:
        for record in self._state.records():
            if record.current:
                self._tracker.follow(record, record.current, self._statuses.get(record.current.attempt.name))

    def want(self, record: TaskRecord[Any], task: Task) -> None:
        """Ask for open work to run, unless the cache has its result."""
        if not self.reuse(record, task):
            self._wanted[record.id] = (record, task)

    def reuse(self, record: TaskRecord[Any], task: Task) -> bool:
        """Take the task's result from the cache, unless an attempt is under way. Returns whether it did."""
        return not record.current and self._tracker.accept(record, self._next_attempt(record, task))

    def withdraw(self, record: TaskRecord[Any]) -> None:
        """Stop the attempt under way, so that the record can be given another task."""
        self._tracker.release(record)

    def withdraw_all(self) -> None:
        self._wanted.clear()

    def assign(self, claim: Claim) -> None:
        """Give the slots to the wanted work, running work first, and take them from the rest."""
        ranked = sorted(self._wanted.values(), key=lambda pair: (not _is_running(pair[0]), not pair[0].current))
        ranked = ranked[: self._slots]
        allowance = claim(len(ranked), len(self._live_names()))
        # A share that shrinks stops nothing that runs.
        chosen = {
            record.id: (record, task)
            for rank, (record, task) in enumerate(ranked)
            if rank < allowance.attempts or _is_running(record)
        }
        self._shut_out = allowance.cause if ranked and not chosen else None
        for record in self._state.records():
            if record.current and (record.id not in chosen or self._is_outdated(record.current)):
                self._tracker.release(record)

        live, room = self._live_names(), allowance.attempts if allowance.cause else self._slots
        # An earlier attempt that is winding down is still writing the checkpoint for the next.
        busy = {name.rpartition("-")[0] for name in live}
        for record, task in chosen.values():
            if len(live) < room and record.id not in busy:
                record.current = AttemptRecord(attempt=self._next_attempt(record, task), settings=self._settings(task))
                record.attempts += 1
                record.started = record.started or self.now
                live.add(record.current.attempt.name)

    def act(self) -> None:
        attempts = self._current_attempts()
        for name in self._statuses.keys() - attempts.keys():
            self.runner.stop(name)
        for name, attempt in attempts.items():
            if name not in self._statuses:
                self.store.save(attempt.key, attempt)
                self.runner.start(attempt)

    def _next_attempt(self, record: TaskRecord[Any], task: Task) -> Attempt:
        return Attempt(owner=self._state.uid, name=f"{record.id}-{record.attempts + 1}", task=task)

    def _settings(self, task: Task) -> str:
        return digest(task.pod(self._state.spec))

    def _is_outdated(self, current: AttemptRecord) -> bool:
        return not current.running_since and current.settings != self._settings(current.attempt.task)

    def _current_attempts(self) -> dict[str, Attempt]:
        attempts = (record.current.attempt for record in self._state.records() if record.current)
        return {attempt.name: attempt for attempt in attempts}

    def _live_names(self) -> set[str]:
        """These attempts take up a slot: ours, and those that are winding down."""
        return {name for name, run in self._statuses.items() if run.is_live} | self._current_attempts().keys()


def _is_running(record: TaskRecord[Any]) -> bool:
    return bool(record.current and record.current.running_since)
