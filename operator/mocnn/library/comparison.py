"""Scores two models on the labelled images that neither has seen."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from mocnn.api.base import Model
from mocnn.api.errors import InputError
from mocnn.api.text import printable
from mocnn.datasets.collection import Collection, some
from mocnn.datasets.sources.source import labelled_files
from mocnn.datasets.workspace import temporary_workspace
from mocnn.images.seen import mark_of
from mocnn.library.predictor import Predictor
from mocnn.library.scoring import LabelledAnswer, answers_to, known_splits
from mocnn.library.sources import spec_of
from mocnn.scores import Labels
from mocnn.scores.accuracy import gain_interval


class ClassChange(Model):
    name: str
    images: int
    old_recall: float
    new_recall: float


class Comparison(Model):
    """A comparison says how a new model differs from an old one, on the same images."""

    images: int
    scenes: int
    old_accuracy: float
    new_accuracy: float
    difference: float
    interval: tuple[float, float]
    per_class: list[ClassChange]
    """The one that fell most comes first."""
    became_wrong: list[LabelledAnswer]
    """The new model's answers, the most confident first."""
    became_right: int
    skipped: list[str]
    notes: list[str]


def compare(old: Path, new: Path, source: str, layout: dict[str, Any]) -> Comparison:
    predictors, splits = [Predictor(old), Predictor(new)], [known_splits(old), known_splits(new)]
    seen = {mark for each in splits for mark, split in each.items() if split != "test"}
    with temporary_workspace() as workspace, labelled_files(spec_of(source, layout, workspace.scratch)) as collection:
        _keep_classes(collection, set(predictors[0].classes) & set(predictors[1].classes))
        if unaware := [str(model) for model, each in zip((old, new), splits, strict=True) if not each]:
            collection.notes.append(f"{unaware[0]} doesn't know its images. Give none that it was trained on.")
        (before, after), scenes = answers_to(predictors, collection, lambda each: mark_of(each) not in seen, workspace)
    return _comparison(before, after, scenes, collection)


def _keep_classes(collection: Collection, shared: set[str]) -> None:
    others = sorted({sample.label for sample in collection.samples} - shared)
    collection.samples = [sample for sample in collection.samples if sample.label in shared]
    if not collection.samples:
        raise InputError("InvalidDataset", f"The two models share none of the source's classes: {some(others)}.")
    collection.note("{} classes were left out, as only one of the models knows them, or neither", others)


def _comparison(
    before: list[LabelledAnswer], after: list[LabelledAnswer], scenes: Labels, collection: Collection
) -> Comparison:
    was_right, is_right = (np.array([each.answer == each.label for each in answers]) for answers in (before, after))
    images = Counter(each.label for each in after)
    old, new = (Counter(each.label for each in answers if each.answer == each.label) for answers in (before, after))
    changes = [
        ClassChange(name=name, images=count, old_recall=old[name] / count, new_recall=new[name] / count)
        for name, count in sorted(images.items())
    ]
    became_wrong = (after[at] for at in np.flatnonzero(was_right & ~is_right))
    return Comparison(
        images=len(after),
        scenes=len(np.unique(scenes)),
        old_accuracy=was_right.mean(),
        new_accuracy=is_right.mean(),
        difference=is_right.mean() - was_right.mean(),
        interval=gain_interval(was_right, is_right, scenes),
        per_class=sorted(changes, key=lambda each: each.new_recall - each.old_recall),
        became_wrong=sorted(became_wrong, key=lambda each: -each.probability),
        became_right=int((is_right & ~was_right).sum()),
        skipped=list(map(printable, collection.skipped)),
        notes=list(map(printable, collection.notes)),
    )
