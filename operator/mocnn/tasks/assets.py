"""The task that fetches a family's assets."""

from mocnn.api.dataset import DatasetSpec
from mocnn.api.family import code_file
from mocnn.documents.assets import Assets
from mocnn.tasks.base import Task


class FetchAssets(Task):
    """Copies code or weights into the store, so that every training uses the same ones."""

    name = "assets"
    outcome = Assets
    entry_point = "mocnn_trainer.tasks.assets:run"

    family: str
    names: list[str]

    def source(self) -> DatasetSpec | None:
        file = code_file(self.names[0])
        return DatasetSpec(source=file) if file else None
