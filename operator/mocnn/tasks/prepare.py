"""The task that prepares a dataset."""

from mocnn.api.dataset import DatasetSpec
from mocnn.documents.dataset import Dataset
from mocnn.tasks.base import Task


class Prepare(Task):
    """Decodes and splits a source into the arrays that trainings read."""

    name = "prepare"
    outcome = Dataset
    entry_point = "mocnn_trainer.tasks.prepare:run"
    takes_all_cores = True

    dataset: DatasetSpec

    def source(self) -> DatasetSpec:
        return self.dataset
