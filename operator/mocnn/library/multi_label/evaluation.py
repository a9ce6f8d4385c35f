"""Scores a multi-label model on labelled images."""

from typing import Self

from mocnn.api.base import Model
from mocnn.api.text import printable, some
from mocnn.documents.cards import ClassScore
from mocnn.library.multi_label.mistakes import Mistake, mistake_table, mistakes_in
from mocnn.library.predictor import Predictor
from mocnn.library.scoring import ScoredImages
from mocnn.library.tables import TextTable, described, percent, summary_of
from mocnn.library.truth import truth_of
from mocnn.problems import MultiLabel


class MultiLabelEvaluation(Model):
    """A multi-label evaluation holds a model's scores on one source."""

    mean_average_precision: float
    """Over the classes that some image has."""
    interval: tuple[float, float]
    images: int
    scenes: int
    per_class: list[ClassScore]
    mistakes: list[Mistake]
    """The most confident first."""
    skipped: list[str]
    notes: list[str]

    @classmethod
    def of(cls, predictor: Predictor, scored: ScoredImages) -> Self:
        classes, problem, (probabilities,) = predictor.classes, predictor.problem, scored.probabilities
        truth = truth_of(scored.samples, classes, problem)
        mistakes = mistakes_in(scored.samples, classes, truth, problem.answers(probabilities), probabilities)
        return cls(
            mean_average_precision=problem.score(truth, probabilities),
            interval=problem.interval(truth, probabilities, scored.scenes),
            per_class=problem.per_class(classes, truth, probabilities),
            mistakes=list(mistakes.values()),
            **scored.facts(),
        )

    def summary(self) -> list[str]:
        """Returns the main figures, a line for each."""
        figures = {"Mean average precision": (self.mean_average_precision, self.interval)}
        lines = summary_of(self, figures, MultiLabel.metric)
        if absent := [printable(each.name) for each in self.per_class if not each.images]:
            lines.append(f"The mean leaves out the classes that no image has: {some(absent)}.")
        return [*lines, f"Images with no miss and no false alarm: {1 - len(self.mistakes) / self.images:.1%}"]

    def class_table(self) -> TextTable:
        rows = [
            (
                each.name,
                each.images,
                *map(percent, (each.average_precision, each.recall, each.precision, each.threshold)),
            )
            for each in self.per_class
        ]
        return TextTable(["class", "images", "average precision", "recall", "precision", "threshold"], rows)

    def mistake_table(self) -> TextTable:
        return mistake_table(self.mistakes)

    def __repr__(self) -> str:
        return described(self)

    __str__ = __repr__
