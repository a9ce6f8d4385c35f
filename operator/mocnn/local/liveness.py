"""Tells a run that is under way from one whose process has gone."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from mocnn.api.status import Cause, Phase
from mocnn.engine.state import State
from mocnn.kinds.search.state import SearchState
from mocnn.store import DirectoryStore, keys

STOPPED = Cause(
    reason="Stopped",
    message="It was stopped before its end. To resume it, repeat the `mocnn run` command that began it.",
)
_PATIENCE_SECONDS = 0.2
"""Another reader holds the lock for less than this."""


@contextmanager
def running(folder: DirectoryStore, uid: str) -> Iterator[None]:
    """Holds a lock of the run's own, which the system frees however the process ends."""
    folder.scratch.mkdir(exist_ok=True)
    with filelock.FileLock(_lock(folder, uid)):
        yield


def as_it_stands(folder: DirectoryStore, state: State) -> State:
    """A killed process could not record that it has stopped. The folder is left as it is."""
    if state.phase.is_final or _is_running(folder, state.uid):
        return state
    state = state.model_copy(deep=True, update={"phase": Phase.SUSPENDED, "cause": STOPPED})
    state.spec.suspend = True
    for record in state.records():
        record.current = None
    return state


def stop_clock(folder: DirectoryStore, uid: str) -> None:
    """A killed search left its clock going, and the time since then was not its to use."""
    if (state := folder.load(keys.state(uid, SearchState.kind), SearchState)) and state.clock:
        state.clock.running_since = None
        folder.save(state.key, state)


def _is_running(folder: DirectoryStore, uid: str) -> bool:
    if not (lock := _lock(folder, uid)).exists():
        return False
    # Timeout is an OSError. So is another user's lock, of which nothing can be told.
    with suppress(OSError), filelock.FileLock(lock, timeout=_PATIENCE_SECONDS):
        return False
    return True


def _lock(folder: DirectoryStore, uid: str) -> Path:
    return folder.scratch / f"{uid}.lock"
