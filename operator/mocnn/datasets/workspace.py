"""What reading a dataset needs of its surroundings. A trainer's Context has it all, and so has a command."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ParamSpec, Protocol, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Workspace(Protocol):
    """Scratch space, a sign of progress, and patience with storage."""

    scratch: Path

    def heartbeat(self) -> None: ...

    def with_retries(self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T: ...


@dataclass
class _Unsupervised:
    scratch: Path

    def heartbeat(self) -> None:
        """Nobody listens."""

    def with_retries(self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return call(*args, **kwargs)


@contextmanager
def temporary_workspace() -> Iterator[Workspace]:
    with tempfile.TemporaryDirectory() as scratch:
        yield _Unsupervised(Path(scratch))
