"""Scores two multi-label models on the same images, and on the classes that both know."""

from typing import Self

from mocnn.api.base import Model
from mocnn.library.multi_label.mistakes import Mistake, mistake_table, mistakes_in
from mocnn.library.predictor import Predictor
from mocnn.library.scoring import ScoredImages
from mocnn.library.tables import TextTable, percent, points
from mocnn.library.truth import truth_of
from mocnn.problems import MultiLabel, Outputs


class ClassChange(Model):
    """A class change holds both models' scores on one class. Recall and precision are at each one's own threshold."""

    name: str
    images: int
    old_average_precision: float
    new_average_precision: float
    old_recall: float
    new_recall: float
    old_precision: float | None
    new_precision: float | None

    @property
    def gain(self) -> float:
        return self.new_average_precision - self.old_average_precision


class MultiLabelComparison(Model):
    """A multi-label comparison says how a new model differs from an old one, on the same images."""

    images: int
    scenes: int
    old_mean_average_precision: float
    new_mean_average_precision: float
    difference: float
    interval: tuple[float, float]
    per_class: list[ClassChange]
    """The one that fell most comes first."""
    became_wrong: list[Mistake]
    """The new model's mistakes on images where the old one made none, the most confident first."""
    became_right: int
    skipped: list[str]
    notes: list[str]

    @classmethod
    def of(cls, predictors: list[Predictor], scored: ScoredImages) -> Self:
        classes = [name for name in predictors[1].classes if name in predictors[0].classes]
        (old, before), (new, after) = (
            _narrowed(*each, classes) for each in zip(predictors, scored.probabilities, strict=True)
        )
        truth = truth_of(scored.samples, classes, new)
        changes = [
            ClassChange(
                name=now.name,
                images=now.images,
                old_average_precision=was.average_precision,
                new_average_precision=now.average_precision,
                old_recall=was.recall,
                new_recall=now.recall,
                old_precision=was.precision,
                new_precision=now.precision,
            )
            for was, now in zip(
                old.per_class(classes, truth, before), new.per_class(classes, truth, after), strict=True
            )
            if now.images
        ]
        was_wrong = mistakes_in(scored.samples, classes, truth, old.answers(before), before)
        is_wrong = mistakes_in(scored.samples, classes, truth, new.answers(after), after)
        old_score, new_score = old.score(truth, before), new.score(truth, after)
        return cls(
            old_mean_average_precision=old_score,
            new_mean_average_precision=new_score,
            difference=new_score - old_score,
            interval=new.gain_interval(truth, before, after, scored.scenes),
            per_class=sorted(changes, key=lambda each: each.gain),
            became_wrong=[mistake for at, mistake in is_wrong.items() if at not in was_wrong],
            became_right=len(was_wrong.keys() - is_wrong.keys()),
            **scored.facts(),
        )

    def headline(self) -> str:
        old, new = percent(self.old_mean_average_precision), percent(self.new_mean_average_precision)
        return f"On {self.images:,} images, the old model's mean average precision is {old}, and the new one's {new}."

    def class_table(self) -> TextTable:
        rows = [
            (
                each.name,
                each.images,
                _both(each.old_average_precision, each.new_average_precision),
                points(each.gain),
                _both(each.old_recall, each.new_recall),
                _both(each.old_precision, each.new_precision),
            )
            for each in self.per_class
        ]
        return TextTable(["class", "images", "average precision", "points", "recall", "precision"], rows)

    def mistake_table(self) -> TextTable:
        return mistake_table(self.became_wrong)


def _narrowed(predictor: Predictor, probabilities: Outputs, classes: list[str]) -> tuple[MultiLabel, Outputs]:
    """As if the model knew only these classes."""
    columns, thresholds = [*map(predictor.classes.index, classes)], predictor.problem.thresholds
    return MultiLabel(thresholds and [thresholds[each] for each in columns]), probabilities[:, columns]


def _both(old: float | None, new: float | None) -> str:
    return f"{percent(old) or 'none'} to {percent(new) or 'none'}"
