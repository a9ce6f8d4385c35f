"""What a running task has of the outside: its store, scratch space, a heartbeat, and the request to stop."""

import re
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import ParamSpec, TypeVar

import tenacity

from mocnn.api.errors import BlockedError, MocnnError
from mocnn.documents.attempts import Heartbeat
from mocnn.documents.files import Checksum
from mocnn.store import S3Store, Store, keys
from mocnn.tasks.base import FILE_MISSING, Attempt
from mocnn_trainer.threads import ThreadGovernor

_HEARTBEAT_SECONDS = 10
_OUTAGE_SECONDS = 300
_DOWNLOADS_AT_ONCE = 4
# How torch's GPU allocator, its CPU allocator, and cuBLAS and cuDNN each say it.
_OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory|_ALLOC(ATION)?_FAILED")

P = ParamSpec("P")
T = TypeVar("T")


class PermanentError(MocnnError):
    """Another attempt would end the same way."""


@dataclass
class Context:
    """A context is what the trainer hands to a task's entry point."""

    attempt: Attempt
    store: Store
    scratch: Path
    device: str
    stopping: threading.Event
    uses_bucket: bool = False
    """Set by a task that talks to a bucket beside its own store."""
    governor: ThreadGovernor | None = None
    _next_heartbeat: float = 0
    _sender: threading.Thread | None = None
    _downloads: dict[str, Future[Path | None]] = field(default_factory=dict)
    _unchanging: dict[str, Path] = field(default_factory=dict)
    _checksums: dict[str, Future[Checksum | None]] = field(default_factory=dict)
    _checked: dict[str, Path] = field(default_factory=dict)

    @property
    def checkpoint_key(self) -> str:
        return self.attempt.checkpoint_key

    def prefetch(self, wanted: Iterable[str]) -> None:
        """Begins downloading and hashing, so that they go on while torch is imported."""
        pool = ThreadPoolExecutor(_DOWNLOADS_AT_ONCE)
        self._downloads = {key: pool.submit(self.with_retries, self.store.fetch, key, self.scratch) for key in wanted}
        self._checksums = {key: pool.submit(_checksum_of, download) for key, download in self._downloads.items()}
        pool.shutdown(wait=False)

    def fetch(self, key: str) -> Path | None:
        """Arrays and assets never change, so each is downloaded only once."""
        if key in self._unchanging:
            return self._unchanging[key]
        download = self._downloads.pop(key, None)
        path = download.result() if download else self.with_retries(self.store.fetch, key, self.scratch)
        if path and key.startswith((keys.DATASETS, keys.ASSETS)):
            self._unchanging[key] = path
        return path

    def fetch_whole(self, key: str, is_whole: Callable[[Checksum], bool], *, voucher: str | None = None) -> Path:
        """A damaged input is removed, with any document that vouches for it, so that the engine makes it again."""
        if key not in self._checked:
            path, early = self.fetch(key), self._checksums.pop(key, None)
            if not path or not is_whole((early.result() if early else None) or Checksum.of_file(path)):
                raise self.discard(key, voucher)
            self._checked[key] = path
            self.heartbeat()
        return self._checked[key]

    def discard(self, key: str, voucher: str | None = None) -> BlockedError:
        for each in filter(None, (voucher, key)):
            self.with_retries(self.store.delete, each)
        return BlockedError(FILE_MISSING, f"{key} is damaged or missing, and will be made again.")

    def heartbeat(self, before_stopping: Callable[[], None] | None = None) -> None:
        """Call after each small piece of work: it shows progress, and is where the task stops when told to."""
        if self.stopping.is_set():
            if before_stopping:
                before_stopping()
            raise BlockedError("Interrupted", "The trainer was told to stop, and will resume.")
        if self.governor:
            self.governor.adjust()
        if time.monotonic() >= self._next_heartbeat:
            self._send_heartbeat()
            self._next_heartbeat = time.monotonic() + _HEARTBEAT_SECONDS

    def with_retries(self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Waits out a bucket's outage, rather than lose work that is done."""
        is_remote = isinstance(self.store, S3Store) or self.uses_bucket
        return through_outages(self.stopping)(call, *args, **kwargs) if is_remote else call(*args, **kwargs)

    def _send_heartbeat(self) -> None:
        """Training needs no storage, so it waits only a moment for a store that is busy or away."""

        def send() -> None:
            with suppress(BlockedError):
                self.store.save(self.attempt.heartbeat_key, Heartbeat(time=datetime.now(UTC)))

        if not (self._sender and self._sender.is_alive()):
            self._sender = threading.Thread(target=send, daemon=True)
            self._sender.start()
            self._sender.join(timeout=1)


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY.search(str(error)))


def through_outages(stopping: threading.Event) -> tenacity.Retrying:
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(_is_outage),
        wait=tenacity.wait_exponential(multiplier=0.5, max=3),
        stop=tenacity.stop_after_delay(_OUTAGE_SECONDS) | tenacity.stop_when_event_set(stopping),
        reraise=True,
    )


def _checksum_of(download: Future[Path | None]) -> Checksum | None:
    path = download.result()
    return Checksum.of_file(path) if path else None


def _is_outage(error: BaseException) -> bool:
    return isinstance(error, BlockedError) and error.reason in ("StorageUnavailable", "StorageFull")
