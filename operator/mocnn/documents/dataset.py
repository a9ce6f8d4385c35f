"""The description of a prepared dataset."""

from collections.abc import Iterable
from typing import Literal

from mocnn.api.base import Model
from mocnn.api.search_status import DatasetStatus
from mocnn.api.training import Metric
from mocnn.documents.base import Stored
from mocnn.documents.files import Checksum, StoredFile
from mocnn.documents.preprocessing import Fit, Preprocessing, Window

Split = Literal["train", "validation", "test"]


SPLITS: tuple[Split, ...] = ("train", "validation", "test")
_CLASSES_SHOWN = 30
_UNEVEN = 10


def baseline_score(class_sizes: Iterable[int], metric: Metric, images: int | None = None) -> float:
    """Returns the best score of a model that never looks. Give `images` unless each has exactly one class."""
    counts = [count for count in class_sizes if count]
    if metric == "meanAveragePrecision":
        return sum(counts) / len(counts) / (images or sum(counts)) if counts else 0
    return max(counts) / sum(counts) if metric == "accuracy" else 1 / len(counts)


def baseline_name(metric: Metric) -> str:
    return "Guessing at random" if metric == "meanAveragePrecision" else "Always answering the most common class"


class Changes(Model):
    """How the images differ from those of the search that a retraining starts from."""

    since: str
    """The digest of that search's dataset."""
    ledger: StoredFile
    """Its ledger."""
    has_same_pixels: bool
    """Both were prepared alike, so an unchanged image has the same features."""
    kept: int
    """How many of today's images it had too."""


class Dataset(Stored):
    """Describes prepared arrays."""

    digest: str
    """It covers the pixels, labels, class names and split."""
    classes: list[str]
    image_size: int
    fit: Fit | None = None
    window: Window | None = None
    counts: dict[Split, list[int]]
    """Images per split and class."""
    multi_label: bool = False
    """An image has any number of classes. A split's labels are then uint8, with a row of 0 and 1 for each image."""
    sizes: dict[Split, int] | None = None
    """Images per split, where they are not the sum of `counts`. Read them through `size`."""
    unlabelled: int = 0
    unknown: StoredFile | None = None
    """An array of the images of `dataset.unknown`."""
    mean: list[float]
    std: list[float]
    """Both are per channel, over the training split, in 0..1."""
    skipped: int = 0
    skipped_files: list[str] = []
    notes: list[str] = []
    """All that the user should know, with examples by name."""
    caveats: list[str] | None = None
    """The notes that bear on the test figure. They name no file, so that a model's card can hold them."""
    listing: str | None = None
    """The digest of the table of file names."""
    checksums: dict[str, Checksum] = {}
    """Each array has one, under its name."""
    scenes: dict[Split, int] | None = None
    """How many each split has. An independent photo is a scene of its own. It is None in earlier formats."""
    ledger: StoredFile | None = None
    """What lets a retraining know these images again. It outlasts the arrays."""
    changes: Changes | None = None

    def size(self, split: Split) -> int:
        """The number of images in a split."""
        return self.sizes[split] if self.sizes else sum(self.counts[split])

    @property
    def images(self) -> int:
        return sum(map(self.size, self.counts))

    @property
    def unlabelled_rows(self) -> range:
        """They follow those of the training and validation images."""
        first = self.size("train") + self.size("validation")
        return range(first, first + self.unlabelled)

    def preprocessing(self, image_size: int | None = None) -> Preprocessing:
        """How its files were decoded, for a model that takes this size or the dataset's own."""
        return Preprocessing.of(image_size or self.image_size, self.fit, self.window)

    def describe(self) -> list[str]:
        """Lines that let a user see at a glance whether the source was read as they meant."""
        more = f", and {len(self.classes) - _CLASSES_SHOWN:,} more" if len(self.classes) > _CLASSES_SHOWN else ""
        sizes = ", ".join(f"{self.size(split):,} {split}" for split in SPLITS)
        scenes = sum(self.scenes.values()) if self.scenes else self.images
        in_scenes = f", in {scenes:,} scenes," if scenes < self.images else ""
        unlabelled = f"; and {self.unlabelled:,} unlabelled" if self.unlabelled else ""
        kind = ", any number to an image" if self.multi_label else ""
        return [
            f"{len(self.classes):,} classes{kind}: {', '.join(self.classes[:_CLASSES_SHOWN])}{more}.",
            f"{self.images:,} images{in_scenes} at {self.image_size} pixels: {sizes}{unlabelled}.",
        ]

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """These suit its labels. In the last, every class has an equal say."""
        return ("meanAveragePrecision",) if self.multi_label else ("accuracy", "balancedAccuracy")

    @property
    def default_metric(self) -> Metric:
        """With classes this uneven, plain accuracy would reward a network for ignoring the rare ones."""
        counts = [count for count in self.counts["train"] if count] or [1]
        return self.metrics[-1 if max(counts) >= _UNEVEN * min(counts) else 0]

    def status(self, metric: Metric) -> DatasetStatus:
        return DatasetStatus(
            classes=len(self.classes),
            images=self.images,
            image_size=self.image_size,
            skipped=self.skipped,
            skipped_files=self.skipped_files[:10],
            notes=self.notes,
            scenes=sum(self.scenes.values()) if self.scenes else None,
            metric=metric,
            baseline_accuracy=self.baseline(metric),
        )

    def baseline(self, metric: Metric) -> float:
        """The validation score of a model that never looks."""
        return baseline_score(self.counts["validation"], metric, self.size("validation"))
