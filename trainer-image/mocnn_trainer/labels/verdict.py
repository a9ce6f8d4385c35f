"""What a judge makes of some images' labels."""

from collections import Counter
from typing import NamedTuple

from mocnn.documents.dataset import Split
from mocnn.problems import Classification, Outputs
from mocnn.problems.base import Disagreement
from mocnn_trainer.exporters.samples import SplitSamples


class Verdict(NamedTuple):
    """A verdict is on one image."""

    belief: float
    """In its labels."""
    row: int
    split: Split
    labels: list[int]
    doubts: list[Disagreement]
    """Their `image` is the row."""


def verdicts(problem: Classification, samples: SplitSamples, probabilities: Outputs) -> list[Verdict]:
    truth, rows = samples.labels, samples.rows.tolist()
    beliefs = problem.belief(truth, probabilities).tolist()
    found = [
        Verdict(belief, row, samples.split, problem.classes_in(target), [])
        for belief, row, target in zip(beliefs, rows, truth, strict=True)
    ]
    for each in problem.disagreements(truth, probabilities):
        found[each.image].doubts.append(each._replace(image=rows[each.image]))
    return found


def doubts_in(judged: list[Verdict]) -> list[tuple[Split, Disagreement]]:
    """The firmest come first. If the judge misses most of a class's labels, a miss says nothing against one."""
    doubts = [(verdict.split, doubt) for verdict in judged for doubt in verdict.doubts]
    labels = Counter(label for verdict in judged for label in verdict.labels)
    missed = Counter(doubt.label for _, doubt in doubts if doubt.answer is None)
    unlearnt = {label for label, count in labels.items() if missed[label] > count / 2}
    return sorted(
        (each for each in doubts if each[1].label not in unlearnt), key=lambda each: each[1].label_probability
    )
