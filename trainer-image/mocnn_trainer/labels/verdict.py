"""What a judge makes of some images' labels."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from mocnn.documents.dataset import Split
from mocnn_trainer.exporters.samples import Samples


class Verdict(NamedTuple):
    """A verdict is on one image. Verdicts sort by how little the judge believes the label."""

    label_probability: float
    answer_probability: float
    answer: int
    row: int
    split: Split


def verdicts(samples: Samples, probabilities: Tensor) -> list[Verdict]:
    found = probabilities.cpu().numpy()
    of_label, of_answer = found[np.arange(len(found)), samples.labels].tolist(), found.max(axis=1).tolist()
    columns = of_label, of_answer, found.argmax(axis=1).tolist(), samples.rows.tolist(), [samples.split] * len(found)
    return list(map(Verdict, *columns))
