"""The task that makes a model of a trained network."""

from mocnn.api.base import digest
from mocnn.documents.cards import ModelCard
from mocnn.documents.dataset import SPLITS
from mocnn.documents.files import StoredFile
from mocnn.documents.plan import Shape
from mocnn.documents.results import TrainedNetwork
from mocnn.store import Store, keys
from mocnn.store.models import lost_files
from mocnn.tasks.base import Attempt, Task

PUBLISHER_BEHAVIOUR = 7
"""Part of every model's cache key. Raise it whenever the same weights would give other files."""


class Publish(Task):
    """The task calibrates and exports a network, tests it once, and writes its card. It needs no GPU."""

    name = "publish"
    outcome = ModelCard
    entry_point = "mocnn_trainer.tasks.publish:publish"
    takes_all_cores = True

    shape: Shape
    network: TrainedNetwork
    int8: bool = False
    unknown: StoredFile | None = None
    """The images of `dataset.unknown`."""

    @property
    def key(self) -> str:
        network = self.network.weights, self.network.lineage
        return digest(self.kind, self.shape.digest, network, self.int8, self.unknown, self.image, PUBLISHER_BEHAVIOUR)

    def result_key(self, attempt: Attempt) -> str:
        return keys.card(self.key)

    def accepts(self, outcome: ModelCard, attempt: Attempt, store: Store) -> bool:
        return not lost_files(outcome, attempt.result_key, store)

    def downloads(self) -> list[str]:
        return [keys.images(self.shape.dataset_digest, split) for split in SPLITS]
