"""What the stored state of any resource is made of."""

from abc import abstractmethod
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from pydantic import Field

from mocnn.api.base import Model
from mocnn.api.resource import ResourceSpec
from mocnn.api.status import Cause, Phase
from mocnn.documents.assets import Assets
from mocnn.documents.base import FORMAT, Json, Stored
from mocnn.documents.cards import Card
from mocnn.documents.files import StoredFile
from mocnn.documents.latency import Timing
from mocnn.store import Store, keys
from mocnn.store.models import model_files
from mocnn.tasks.base import Attempt

Outcome = TypeVar("Outcome", bound=Stored)
Standing = tuple[Phase, Cause | None]


class AttemptRecord(Model):
    """An attempt that is under way."""

    attempt: Attempt = Field(alias="task")
    settings: str
    """A digest of its pod's settings at the time."""
    seen: bool = False
    """The runner has listed it, so its absence now means that it was deleted."""
    running_since: datetime | None = None
    gpus: int = 0
    checked: datetime | None = None
    heartbeat: datetime | None = None
    """The trainer's last sign of progress when it was `checked`."""
    missed_heartbeats: int = Field(default=0, alias="silences")
    """Checks in a row that found no new heartbeat."""

    def gpu_seconds(self, until: datetime) -> float:
        """It counts only the run that is under way."""
        return self.gpus * max(0.0, (until - self.running_since).total_seconds()) if self.running_since else 0


class Interruptions(Model):
    """Interruptions in a row between which a task saved no progress."""

    count: int
    last_started: datetime
    """When the last of the interrupted runs began, which tells it from the next."""
    checkpoint: str | None = None
    """The version of the checkpoint that they all left."""


class TaskRecord(Model, Generic[Outcome]):
    """What is known of one task, over as many attempts as it takes."""

    id: str
    current: AttemptRecord | None = Field(default=None, alias="launch")
    attempts: int = Field(default=0, alias="launches")
    failed_attempts: int = Field(default=0, alias="setbacks")
    """Attempts that failed. Interruptions are not among them."""
    interruptions: Interruptions | None = None
    gpu_seconds: float = 0
    started: datetime | None = None
    ended: datetime | None = None
    result: Outcome | None = None
    result_key: str | None = None
    image: str | None = None
    """The pinned trainer image that gave the result."""
    failure: Cause | None = None

    @property
    def is_open(self) -> bool:
        return self.result is None and self.failure is None

    def reopen(self) -> None:
        self.result, self.failure = None, None
        self.forgive()

    def forgive(self) -> None:
        """Forget earlier crashes and interruptions, as when the task has made progress since."""
        self.failed_attempts, self.interruptions = 0, None


class ReadyModel(NamedTuple):
    """A model that can be fetched."""

    card: Card
    key: str
    latency: Timing | None = None

    def file(self, name: str) -> str:
        return keys.model_file(self.key, self.card.weights_digest, name)

    @property
    def files(self) -> dict[str, StoredFile]:
        return model_files(self.card, self.key)


class State(Stored):
    """All that is known of one resource, saved as one object."""

    kind: ClassVar[str]

    uid: str
    namespace: str
    name: str
    created: datetime
    spec: ResourceSpec
    first_format: int = FORMAT
    """The format that it was begun in. It keeps the defaults of that release to its end."""
    phase: Phase = Phase.PENDING
    cause: Cause | None = None

    @classmethod
    def migrate(cls, document: Json, found: int) -> None:
        if found == 1:
            document["firstFormat"] = 1
        if found == 2:
            _forget_attempts(document)

    def adopt(self, spec: Any) -> None:
        """Take the resource's spec as it now stands. An edit may have fixed a failure."""
        if spec != self.spec:
            self.retry()
        self.spec = spec

    @property
    def key(self) -> str:
        return keys.state(self.uid, self.kind)

    def whole(self, store: Store) -> Self:
        """Returns it with the records that it keeps in other documents, because no pass needs them any more."""
        return self

    @abstractmethod
    def records(self) -> Iterator[TaskRecord[Any]]: ...

    @abstractmethod
    def ready_models(self) -> dict[str, ReadyModel]: ...

    @property
    @abstractmethod
    def has_begun(self) -> bool:
        """Whether its data turned out usable."""

    @property
    def may_resume(self) -> bool:
        """Whether an edit could call for its checkpoints."""
        return self.phase is not Phase.SUCCEEDED

    @property
    def needs_files(self) -> bool:
        """Whether pruning must leave its checkpoints and its prepared arrays."""
        return self.may_resume

    def dataset_digests(self) -> set[str] | None:
        """Returns the digests of the arrays that it reads, or None if it may be writing any of them."""
        return set()

    def cached_keys(self) -> set[str]:
        """The keys of its results that lie outside its own folder."""
        return set()

    def keep_defaults(self, manifest: Json) -> None:
        """Fill a manifest with the defaults that it was begun with, as a cluster's stored resource has them."""

    def resumes_as(self, spec: Any) -> bool:
        """Whether `mocnn run` should continue it under this spec, or else begin anew."""
        return self.spec.may_become(spec)

    def retry(self) -> None:
        """Give failed tasks another try."""
        for record in self.records():
            if record.failure:
                record.reopen()

    def unrecorded_gpu_seconds(self, current: AttemptRecord, now: datetime) -> float:
        """The run has no end on record. A long time in which nobody was watching is not charged."""
        stall = timedelta(seconds=self.spec.trainer.stall_seconds)
        return current.gpu_seconds(min(now, current.checked + stall)) if current.checked else 0

    def gpu_seconds(self, now: datetime) -> float:
        """It counts all attempts, even those under way."""
        under_way = (self.unrecorded_gpu_seconds(record.current, now) for record in self.records() if record.current)
        return sum(record.gpu_seconds for record in self.records()) + sum(under_way)

    def standing(self, now: datetime | None = None) -> dict[str, Any]:
        """The fields that every status has."""
        attempts = [record.current for record in self.records() if record.current]
        minute = (now or datetime.now(UTC)).replace(second=0, microsecond=0)  # or every pass would change the status
        running = sum(current.running_since is not None for current in attempts)
        return (self.cause.plain() if self.cause else {}) | {
            "phase": self.phase,
            "running": running,
            "waiting": len(attempts) - running,
            "gpu_hours": round(self.gpu_seconds(minute) / 3600, 4),
        }


class Fetching(TaskRecord[Assets]):
    """The record of fetching a family's assets."""


def _forget_attempts(value: Any) -> None:
    """An earlier release's attempts are stopped, and their tasks go on in today's trainer."""
    if isinstance(value, dict) and "launches" in value:
        value.pop("launch", None)
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _forget_attempts(each)
