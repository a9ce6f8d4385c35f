"""The task that prepares a dataset."""

from typing import Literal

from mocnn.api.dataset import DatasetSpec
from mocnn.documents.dataset import Dataset
from mocnn.documents.preprocessing import Fit
from mocnn.tasks.base import Task


class Prepare(Task):
    """Decodes and splits a source into the arrays that trainings read."""

    name = "prepare"
    outcome = Dataset
    entry_point = "mocnn_trainer.tasks.prepare:run"
    takes_all_cores = True

    dataset: DatasetSpec
    largest_size: int | None = None
    """Store the images at their own typical size, up to this. `dataset.imageSize` overrides it."""
    fit: Fit | None = None
    """By default, pad."""
    method: Literal[1] | None = None
    """1 gives the arrays and the split of release 0.1.0, for a search that it began."""

    def source(self) -> DatasetSpec:
        return self.dataset
