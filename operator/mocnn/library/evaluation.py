"""Scores a model on labelled images."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from mocnn.api.base import Model
from mocnn.api.errors import InputError
from mocnn.api.text import printable
from mocnn.datasets.collection import Collection, some
from mocnn.datasets.sources.source import labelled_files
from mocnn.datasets.workspace import temporary_workspace
from mocnn.documents.cards import ClassScore
from mocnn.documents.dataset import Split, baseline_score
from mocnn.images.seen import mark_of
from mocnn.library.predictor import Predictor
from mocnn.library.scoring import LabelledAnswer, answers_to, known_splits
from mocnn.library.sources import spec_of
from mocnn.scores import Labels, interval, score
from mocnn.scores.classes import per_class


class Evaluation(Model):
    """A model's scores on one source."""

    accuracy: float
    interval: tuple[float, float]
    balanced_accuracy: float
    balanced_interval: tuple[float, float]
    images: int
    scenes: int
    per_class: list[ClassScore]
    mistakes: list[LabelledAnswer]
    """The most confident first."""
    skipped: list[str]
    notes: list[str]

    def summary(self) -> list[str]:
        """Returns the main figures, a line for each."""
        lines = [f"Images: {self.images:,}" + (f", and {len(self.skipped):,} skipped" if self.skipped else "")]
        for name, value, (low, high) in (
            ("Accuracy", self.accuracy, self.interval),
            ("Balanced accuracy", self.balanced_accuracy, self.balanced_interval),
        ):
            lines.append(f"{name}: {value:.1%} (95% interval: {low:.1%} to {high:.1%})")
        if self.scenes < self.images:
            lines.append(f"The intervals count the {self.scenes:,} scenes that the images show.")
        baseline = baseline_score((each.images for each in self.per_class), "accuracy")
        return [*lines, f"Always answering the most common class: {baseline:.1%}"]

    def __repr__(self) -> str:
        more = f"Mistakes: {len(self.mistakes):,}. See .mistakes, and .per_class for each class's scores."
        return "\n".join([*self.summary(), more, *self.notes])

    __str__ = __repr__


def evaluate(model: Path, source: str, split: Split | None, layout: dict[str, Any]) -> Evaluation:
    predictor = Predictor(model)
    with temporary_workspace() as workspace, labelled_files(spec_of(source, layout, workspace.scratch)) as collection:
        is_wanted = _wanted(collection, split, known_splits(model))
        if unknown := sorted({sample.label for sample in collection.samples} - set(predictor.classes)):
            raise InputError(
                "InvalidDataset",
                f"The model doesn't know these classes: {some(unknown)}. Its own are {some(predictor.classes, 20)}.",
            )
        (answers,), scenes = answers_to([predictor], collection, is_wanted, workspace)
    return _evaluation(predictor.classes, answers, scenes, collection)


def _wanted(collection: Collection, split: Split | None, known: dict[int, Split]) -> Callable[[bytes], bool]:
    """Returns what tells, by an image's hash, whether to score it. The source's own split goes before the model's."""
    given = {sample.split for sample in collection.samples}
    if split and split in given and (len(given) > 1 or not known):
        collection.samples = [sample for sample in collection.samples if sample.split == split]
    elif split and known:
        return lambda pixel_hash: known.get(mark_of(pixel_hash)) == split
    elif split:
        raise InputError("InvalidDataset", f"The source has no {split} split. Leave out --split to score all of it.")
    elif not known and "train" in given and len(given) > 1:
        collection.notes.append(
            "This includes the train split, where a model that trained on it scores too high. "
            f"Choose one of {', '.join(sorted(given))} with --split."
        )
    return lambda pixel_hash: known.get(mark_of(pixel_hash), "test") in ("test", split)


def _evaluation(
    classes: list[str], answers: list[LabelledAnswer], scenes: Labels, collection: Collection
) -> Evaluation:
    numbers = {name: number for number, name in enumerate(classes)}
    truth, said = np.array([(numbers[each.label], numbers[each.answer]) for each in answers]).T
    return Evaluation(
        accuracy=score(truth, said, "accuracy"),
        interval=interval(truth, said, "accuracy", scenes),
        balanced_accuracy=score(truth, said, "balancedAccuracy"),
        balanced_interval=interval(truth, said, "balancedAccuracy", scenes),
        images=len(answers),
        scenes=len(np.unique(scenes)),
        per_class=per_class(classes, truth, said),
        mistakes=sorted((each for each in answers if each.answer != each.label), key=lambda each: -each.probability),
        skipped=list(map(printable, collection.skipped)),
        notes=list(map(printable, collection.notes)),
    )
