"""The task that looks for wrong labels."""

from mocnn.documents.dataset import SPLITS
from mocnn.documents.files import StoredFile
from mocnn.documents.plan import Shape, Teacher
from mocnn.documents.results import TrainedNetwork
from mocnn.documents.suspects import LabelCheck
from mocnn.store import keys
from mocnn.tasks.base import Task


class CheckLabels(Task):
    """The task has a search's strongest network judge every label. It needs no GPU."""

    name = "labels"
    outcome = LabelCheck
    entry_point = "mocnn_trainer.tasks.labels:check"
    takes_all_cores = True

    shape: Shape
    judge: Teacher | TrainedNetwork
    test_logits: StoredFile | None = None
    """A model that is no weaker has these from its test. They spare the test images a second pass."""
    seconds: float
    """It may pass images through the network for this long."""

    def downloads(self) -> list[str]:
        return [keys.images(self.shape.dataset_digest, split) for split in SPLITS]
