"""The entry point of the Prepare task."""

from mocnn.documents.dataset import Dataset
from mocnn.tasks.prepare import Prepare
from mocnn_trainer.context import Context
from mocnn_trainer.datasets.prepare import prepare


def run(task: Prepare, context: Context) -> Dataset:
    return prepare(
        task.dataset,
        context,
        context.store,
        largest_size=task.largest_size,
        fit=task.fit,
        unlabelled=task.unlabelled,
        unknown=task.unknown,
        ancestors=task.ancestors,
    )
