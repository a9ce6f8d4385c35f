"""What a judge makes of some images' labels."""

from typing import NamedTuple

from mocnn.documents.dataset import Split
from mocnn.problems import Classification, Outputs
from mocnn.problems.base import Disagreement
from mocnn_trainer.exporters.samples import Samples


class Verdict(NamedTuple):
    """A verdict is on one image."""

    belief: float
    """In its labels."""
    row: int
    split: Split
    doubts: list[Disagreement]
    """Their `image` is the row."""


def verdicts(problem: Classification, samples: Samples, probabilities: Outputs) -> list[Verdict]:
    truth, rows = samples.labels, samples.rows.tolist()
    beliefs = problem.belief(truth, probabilities).tolist()
    found = [Verdict(belief, row, samples.split, []) for belief, row in zip(beliefs, rows, strict=True)]
    for each in problem.disagreements(truth, probabilities):
        found[each.image].doubts.append(each._replace(image=rows[each.image]))
    return found
