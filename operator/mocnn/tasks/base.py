"""The interface of a task, and one attempt at it."""

from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, SerializeAsAny, field_validator

from mocnn.api.base import Model, digest
from mocnn.api.dataset import DatasetSpec
from mocnn.api.trainer import Trainer
from mocnn.documents.base import Stored
from mocnn.registry import Registry
from mocnn.store import Store, keys

SOURCE_MOUNT = "/mnt/source"
"""Where a task finds the claim of a pvc:// source."""

SOURCE_ENV_PREFIX = "SOURCE_"
"""Marks the S3 settings that come from dataset.secretName."""

EXIT_INTERRUPTED = 75
"""The trainer was told to stop, or lost its storage. No fault of the task's; its last line is `Reason: message`."""

FILE_MISSING = "FileMissing"
"""The reason for such an exit if an input is gone or damaged. The engine then makes that input again."""

TRAINER_TOO_OLD = "NewerFormat"
"""The reason for such an exit if the trainer can't read its task."""


class Task(Model):
    """Something for a trainer to do. It knows its cache key, its resources, its result and its entry point."""

    name: ClassVar[str]
    outcome: ClassVar[type[Stored]]
    entry_point: ClassVar[str]
    """MODULE:FUNCTION in the trainer. It takes the task and a Context, and returns the outcome."""
    key_fields: ClassVar[tuple[str, ...]] = ()
    """The fields that the outcome depends on. One that is None counts as absent, so adding it changes no key."""
    takes_gpu: ClassVar[bool] = False
    keeps_checkpoint: ClassVar[bool] = False
    """Its checkpoint outlasts its result, as an edit may ask for more."""
    takes_all_cores: ClassVar[bool] = False
    """Under `mocnn run`, it gets every core that is free when it starts."""

    kind: str = Field(default="", validate_default=True)
    image: str | None = None
    """The pinned trainer image, for a task whose outcome is cached."""

    @field_validator("kind")
    @classmethod
    def _own_name(cls, _: str) -> str:
        return cls.name

    @property
    def key(self) -> str:
        """Names the task's checkpoint and, if it is cached, its outcome."""
        return digest(self.model_dump(mode="json", include={"kind", *self.key_fields}, exclude_none=True))

    @property
    def holds_gpu(self) -> bool:
        """Not every task of a kind that takes a GPU need have a use for one."""
        return self.takes_gpu

    @property
    def borrows_cores(self) -> bool:
        """Under `mocnn run`, it is lent the cores that fall idle. Its result may then vary in the last bits."""
        return self.takes_all_cores

    def result_key(self, attempt: "Attempt") -> str:
        """By default it is not cached, as suits what depends on a source or a machine."""
        return f"{attempt.folder}/result.json"

    def accepts(self, outcome: Any, attempt: "Attempt", store: Store) -> bool:
        """Whether an outcome that lies under its key will do, or must be made again."""
        return True

    def pod(self, spec: Any) -> Trainer:
        """Where and on what it runs, given its resource's spec."""
        trainer: Trainer = spec.trainer
        return trainer

    def source(self) -> DatasetSpec | None:
        """The user's files that it reads, which its pod must be given."""
        return None

    def downloads(self) -> list[str]:
        """Keys to start fetching while the trainer imports torch."""
        return []


TASKS: Registry[type[Task]] = Registry("mocnn.tasks")


def _as_registered(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if (kind := str(value.get("kind"))) not in TASKS:
        raise ValueError(f"no task is registered as {kind}")
    return TASKS[kind].model_validate(value)


class Attempt(Stored):
    """One try at a task: a Job, or a process of `mocnn run`."""

    owner: str
    """The resource's UID."""
    name: str
    task: Annotated[SerializeAsAny[Task], BeforeValidator(_as_registered)] = Field(alias="order")

    @property
    def folder(self) -> str:
        return f"{keys.attempts(self.owner)}/{self.name}"

    @property
    def key(self) -> str:
        return f"{self.folder}/task.json"

    @property
    def heartbeat_key(self) -> str:
        return f"{self.folder}/heartbeat.json"

    @property
    def failure_key(self) -> str:
        return f"{self.folder}/failure.json"

    @property
    def result_key(self) -> str:
        return self.task.result_key(self)

    @property
    def checkpoint_key(self) -> str:
        return keys.checkpoint(self.owner, self.task.key)
