"""What the engine needs from whatever runs its tasks."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, Protocol

from mocnn.api.status import Cause
from mocnn.tasks.base import Attempt

_LOG_LINES = 10
_LOG_CHARACTERS = 1000


class Interruption(NamedTuple):
    """A run of an attempt that was cut short, and is to be resumed."""

    started: datetime
    cause: Cause


@dataclass(frozen=True, kw_only=True)
class AttemptStatus:
    """How an attempt stands, as its runner sees it."""

    stage: Literal["waiting", "running", "ended", "lost"]
    """A lost task was interrupted, and the runner will not resume it by itself."""
    cause: Cause | None = None
    """Why it waits, or why it may have left no result."""
    started: datetime | None = None
    ended: datetime | None = None
    gpus: int = 0
    interruption: Interruption | None = None
    """The latest that the runner knows of. A short run may begin and end between two passes."""

    @property
    def is_live(self) -> bool:
        return self.stage in ("waiting", "running")


class Runner(Protocol):
    """Runs the tasks of one resource. Any call may raise BlockedError."""

    def observe(self) -> dict[str, AttemptStatus]:
        """Returns each attempt by its name. A stopped one is listed for as long as it is still winding down."""

    def start(self, attempt: Attempt) -> None:
        """The task is already in the store. Starting it twice is harmless."""

    def stop(self, name: str) -> None:
        """Interrupt the task if it runs, and forget it."""

    def find(self, kind: str, name: str) -> str | None:
        """The UID of the resource that has this name now. The store also holds those that once had it."""


class Allowance(NamedTuple):
    """How many attempts a resource may have at once, and why no more."""

    attempts: int
    cause: Cause | None = None


Claim = Callable[[int, int], Allowance]
"""Asks for a share of a limit that several resources have in common, given the attempts wanted and those held."""


def unlimited(wanted: int, _held: int) -> Allowance:
    return Allowance(wanted)


def crash(exit_code: int, log: str) -> Cause:
    hint = " It was killed, as happens when the machine runs out of memory." if exit_code in (-9, 137) else ""
    tail = "\n".join(log.strip().splitlines()[-_LOG_LINES:])[-_LOG_CHARACTERS:]
    return Cause(reason="TrainerCrashed", message=f"The trainer exited with code {exit_code}.{hint}\n{tail}".strip())


def interruption(log: str) -> Cause:
    """What a trainer that exits with EXIT_INTERRUPTED says in its last line."""
    reason, _, message = log.strip().rpartition("\n")[2].partition(": ")
    known = reason.isascii() and reason.isalpha() and message
    return Cause(reason=reason, message=message) if known else Cause(reason="Interrupted", message="It will resume.")
