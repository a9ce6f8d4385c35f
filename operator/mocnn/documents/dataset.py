"""The description of a prepared dataset."""

from typing import Literal

from mocnn.api.training import Metric
from mocnn.documents.base import Stored

Split = Literal["train", "validation", "test"]


SPLITS: tuple[Split, ...] = ("train", "validation", "test")


class Dataset(Stored):
    """Describes prepared arrays."""

    digest: str
    """Of the pixels, labels, class names and split."""
    classes: list[str]
    image_size: int
    counts: dict[Split, list[int]]
    """Images per split and class."""
    mean: list[float]
    std: list[float]
    """Per channel, over the training split, in 0..1."""
    skipped: int = 0
    skipped_files: list[str] = []
    notes: list[str] = []

    @property
    def images(self) -> int:
        return sum(map(sum, self.counts.values()))

    def baseline(self, metric: Metric) -> float:
        """The validation score of always answering the most common class."""
        counts = [count for count in self.counts["validation"] if count]
        return max(counts) / sum(counts) if metric == "accuracy" else 1 / len(counts)
