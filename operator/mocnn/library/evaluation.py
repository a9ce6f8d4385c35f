"""Scores a model on labelled images."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from pydantic import field_serializer

from mocnn.api.base import Model
from mocnn.api.errors import InputError
from mocnn.datasets.collection import Collection
from mocnn.datasets.sources.source import labelled_files
from mocnn.datasets.workspace import temporary_workspace
from mocnn.documents.cards import ClassScore
from mocnn.documents.dataset import Split
from mocnn.images.seen import mark_of
from mocnn.library.multi_label.evaluation import MultiLabelEvaluation
from mocnn.library.predictor import Predictor
from mocnn.library.scoring import LabelledAnswer, ScoredImages, answers_to, known_splits, labelled_answers
from mocnn.library.tables import TextTable, described, percent, summary_of
from mocnn.library.truth import check_labels, spec_for, truth_of
from mocnn.problems import SingleLabel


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

    @field_serializer("per_class")
    def _without_thresholds(self, scores: list[ClassScore]) -> list[dict[str, Any]]:
        return [each.model_dump(exclude={"threshold", "average_precision"}) for each in scores]

    @classmethod
    def of(cls, predictor: Predictor, scored: ScoredImages) -> Self:
        plain, balanced, (probabilities,) = SingleLabel(), SingleLabel("balancedAccuracy"), scored.probabilities
        truth = truth_of(scored.samples, predictor.classes, plain)
        answers = labelled_answers(predictor, scored.samples, probabilities)
        return cls(
            accuracy=plain.score(truth, probabilities),
            interval=plain.interval(truth, probabilities, scored.scenes),
            balanced_accuracy=balanced.score(truth, probabilities),
            balanced_interval=balanced.interval(truth, probabilities, scored.scenes),
            per_class=plain.per_class(predictor.classes, truth, probabilities),
            mistakes=sorted(
                (each for each in answers if each.answer != each.label), key=lambda each: -each.probability
            ),
            **scored.facts(),
        )

    def summary(self) -> list[str]:
        """Returns the main figures, a line for each."""
        figures = {
            "Accuracy": (self.accuracy, self.interval),
            "Balanced accuracy": (self.balanced_accuracy, self.balanced_interval),
        }
        return summary_of(self, figures, "accuracy")

    def class_table(self) -> TextTable:
        rows = [(each.name, each.images, percent(each.recall), percent(each.precision)) for each in self.per_class]
        return TextTable(["class", "images", "recall", "precision"], rows)

    def mistake_table(self) -> TextTable:
        rows = [(each.image, each.label, each.answer, percent(each.probability)) for each in self.mistakes]
        return TextTable(["image", "label", "answer", "probability"], rows)

    def __repr__(self) -> str:
        return described(self)

    __str__ = __repr__


AnyEvaluation = Evaluation | MultiLabelEvaluation


def evaluate(model: Path, source: str, split: Split | None, layout: dict[str, Any]) -> AnyEvaluation:
    predictor = Predictor(model)
    with (
        temporary_workspace() as workspace,
        labelled_files(spec_for(predictor, source, layout, workspace.scratch)) as collection,
    ):
        is_wanted = _wanted(collection, split, known_splits(model))
        check_labels(predictor, collection.samples)
        scored = answers_to([predictor], collection, is_wanted, workspace)
    return (MultiLabelEvaluation if predictor.is_multi_label else Evaluation).of(predictor, scored)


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
