"""The task that carries out a plan."""

from mocnn.api.base import digest
from mocnn.documents.plan import Plan
from mocnn.documents.results import TrainedNetwork
from mocnn.store import Store, keys
from mocnn.store.models import has_weights
from mocnn.tasks.base import Attempt, Task

TRAINER_BEHAVIOUR = 6
"""Part of every training's cache key. Raise it whenever the same plan would give other weights."""


class Train(Task):
    """The task trains one network, keeps its weights, and scores it on the images that the plan holds out."""

    name = "train"
    outcome = TrainedNetwork
    entry_point = "mocnn_trainer.tasks.train:train"
    takes_gpu = True

    plan: Plan
    deadline: float | None = None
    """An emergency brake, in seconds of training. A plan is sized to end before it."""
    needs_weights: bool = False
    """A cached score will not do if its weights are gone."""
    on_cpu: bool = False
    """It has too little to do to be worth a GPU."""

    @property
    def holds_gpu(self) -> bool:
        return not self.on_cpu

    @property
    def borrows_cores(self) -> bool:
        return self.deadline is not None

    @property
    def key(self) -> str:
        return digest(self.kind, self.plan.digest, self.image, TRAINER_BEHAVIOUR)

    def result_key(self, attempt: Attempt) -> str:
        return keys.result(self.key)

    def accepts(self, outcome: TrainedNetwork, attempt: Attempt, store: Store) -> bool:
        """A training that its deadline ended serves only a task that has no more time."""
        ended_at = outcome.lineage[-1].deadline
        had_the_time = ended_at is None or (self.deadline is not None and self.deadline <= ended_at)
        return had_the_time and (not self.needs_weights or has_weights(outcome, store))

    def downloads(self) -> list[str]:
        shape = self.plan.shape
        images = [keys.images(shape.dataset_digest, split) for split in ("train", "validation")]
        return [*images, *(each.key for each in (shape.asset, *self.plan.inputs) if each and each.key)]
