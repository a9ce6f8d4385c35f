"""The task that finds out which augmentation suits a dataset."""

from mocnn.documents.results import AugmentationChoice
from mocnn.store import keys
from mocnn.tasks.base import Attempt, Task


class TryAugmentations(Task):
    """Trains a tiny network on a sample, with and without each kind. That takes seconds, so it holds no GPU."""

    name = "augmentation"
    outcome = AugmentationChoice
    entry_point = "mocnn_trainer.tasks.augmentation:try_augmentations"
    key_fields = ("dataset_digest", "seconds", "image", "behaviour")

    dataset_digest: str
    seconds: float | None = None
    """Under a time limit, the most that its trainings may take together."""
    behaviour: int = 1
    """Raise it whenever the same task would give a different result."""

    def result_key(self, attempt: Attempt) -> str:
        return keys.result(self.key)

    def downloads(self) -> list[str]:
        return [keys.images(self.dataset_digest, split) for split in ("train", "validation")]
