"""Scores two models on the labelled images that neither has seen."""

from collections import Counter
from pathlib import Path
from typing import Any, Self

import numpy as np

from mocnn.api.base import Model
from mocnn.api.errors import InputError
from mocnn.api.text import some
from mocnn.datasets.collection import Collection, classes_of
from mocnn.datasets.sources.source import labelled_files
from mocnn.datasets.workspace import temporary_workspace
from mocnn.images.seen import mark_of
from mocnn.library.multi_label.comparison import MultiLabelComparison
from mocnn.library.predictor import Predictor
from mocnn.library.scoring import LabelledAnswer, ScoredImages, answers_to, known_splits, labelled_answers
from mocnn.library.tables import TextTable, percent, points
from mocnn.library.truth import check_form, spec_for
from mocnn.scores.accuracy import gain_interval


class RecallChange(Model):
    """A recall change holds both models' recall of one class."""

    name: str
    images: int
    old_recall: float
    new_recall: float

    @property
    def gain(self) -> float:
        return self.new_recall - self.old_recall


class Comparison(Model):
    """A comparison says how a new model differs from an old one, on the same images."""

    images: int
    scenes: int
    old_accuracy: float
    new_accuracy: float
    difference: float
    interval: tuple[float, float]
    per_class: list[RecallChange]
    """The one that fell most comes first."""
    became_wrong: list[LabelledAnswer]
    """The new model's answers, the most confident first."""
    became_right: int
    skipped: list[str]
    notes: list[str]

    @classmethod
    def of(cls, predictors: list[Predictor], scored: ScoredImages) -> Self:
        before, after = (
            labelled_answers(predictor, scored.samples, probabilities)
            for predictor, probabilities in zip(predictors, scored.probabilities, strict=True)
        )
        was_right, is_right = (np.array([each.answer == each.label for each in answers]) for answers in (before, after))
        images = Counter(each.label for each in after)
        old, new = (Counter(each.label for each in answers if each.answer == each.label) for answers in (before, after))
        changes = [
            RecallChange(name=name, images=count, old_recall=old[name] / count, new_recall=new[name] / count)
            for name, count in sorted(images.items())
        ]
        became_wrong = (after[at] for at in np.flatnonzero(was_right & ~is_right))
        return cls(
            old_accuracy=was_right.mean(),
            new_accuracy=is_right.mean(),
            difference=is_right.mean() - was_right.mean(),
            interval=gain_interval(was_right, is_right, scored.scenes),
            per_class=sorted(changes, key=lambda each: each.gain),
            became_wrong=sorted(became_wrong, key=lambda each: -each.probability),
            became_right=int((is_right & ~was_right).sum()),
            **scored.facts(),
        )

    def headline(self) -> str:
        old, new = percent(self.old_accuracy), percent(self.new_accuracy)
        return f"On {self.images:,} images, the old model scores {old}, and the new one {new}."

    def class_table(self) -> TextTable:
        rows = [
            (each.name, each.images, percent(each.old_recall), percent(each.new_recall), points(each.gain))
            for each in self.per_class
        ]
        return TextTable(["class", "images", "old recall", "new recall", "points"], rows)

    def mistake_table(self) -> TextTable:
        rows = [(each.image, each.label, each.answer, percent(each.probability)) for each in self.became_wrong]
        return TextTable(["image", "label", "new answer", "probability"], rows)


AnyComparison = Comparison | MultiLabelComparison


def compare(old: Path, new: Path, source: str, layout: dict[str, Any]) -> AnyComparison:
    predictors, splits = [Predictor(old), Predictor(new)], [known_splits(old), known_splits(new)]
    first, second = predictors
    if first.is_multi_label != second.is_multi_label:
        several, one = (old, new) if first.is_multi_label else (new, old)
        raise InputError("InvalidModel", f"{several} is a multi-label model and {one} is not, so they share no score.")
    seen = {mark for each in splits for mark, split in each.items() if split != "test"}
    with (
        temporary_workspace() as workspace,
        labelled_files(spec_for(first, source, layout, workspace.scratch)) as collection,
    ):
        check_form(first, collection.samples)
        _keep_classes(collection, set(first.classes) & set(second.classes), with_images=not first.is_multi_label)
        for unaware in (model for model, each in zip((old, new), splits, strict=True) if not each):
            collection.notes.append(f"{unaware} doesn't know its images. Give none that it was trained on.")
        scored = answers_to(predictors, collection, lambda each: mark_of(each) not in seen, workspace)
    return (MultiLabelComparison if first.is_multi_label else Comparison).of(predictors, scored)


def _keep_classes(collection: Collection, shared: set[str], *, with_images: bool) -> None:
    """Leaves out the other classes, and perhaps the images that have no class then."""
    others = sorted(classes_of(collection.samples) - shared)
    narrowed = (sample.with_labels(shared.intersection(sample.labels)) for sample in collection.samples)
    collection.samples = [sample for sample in narrowed if sample.labels or not with_images]
    if others and not classes_of(collection.samples):
        raise InputError("InvalidDataset", f"The two models share none of the source's classes: {some(others)}.")
    collection.note("{} classes were left out, as only one of the models knows them, or neither", others)
