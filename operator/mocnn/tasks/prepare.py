"""The task that prepares a dataset."""

from mocnn.api.dataset import DatasetSpec
from mocnn.documents.dataset import Dataset
from mocnn.documents.origin import Ancestor
from mocnn.documents.preprocessing import Fit
from mocnn.tasks.base import Task


class Prepare(Task):
    """Decodes and splits a source into the arrays that trainings read."""

    name = "prepare"
    outcome = Dataset
    entry_point = "mocnn_trainer.tasks.prepare:run"
    takes_all_cores = True

    dataset: DatasetSpec
    unlabelled: str | None = None
    unknown: str | None = None
    largest_size: int | None = None
    """Store the images at their own typical size, up to this. `dataset.imageSize` overrides it."""
    fit: Fit = "pad"
    ancestors: list[Ancestor] = []

    def source(self) -> DatasetSpec:
        return self.dataset
