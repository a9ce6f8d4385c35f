"""Which classes a model takes for which others, as a list of pairs and as a matrix small enough to read."""

from collections import Counter
from typing import NamedTuple

from scipy.special import betaincinv

from mocnn.documents.cards import ModelCard

_MAX_PAIRS = 8
_MAX_WHOLE_MATRIX = 20


class Cell(NamedTuple):
    """The test images of one class that got one answer."""

    images: int
    of: int
    """All test images of that class."""

    @property
    def share(self) -> float:
        return self.images / self.of if self.of else 0

    @property
    def least_share(self) -> float:
        """The lower end of the share's 95% interval (Clopper–Pearson), by which 40 of 100 outranks 1 of 1."""
        return float(betaincinv(self.images, self.of - self.images + 1, 0.025))


class Pair(NamedTuple):
    """A class, and a wrong answer that its images got."""

    truth: str
    answer: str
    cell: Cell


class MatrixRow(NamedTuple):
    """One class in the matrix."""

    name: str
    cells: list[Cell]
    elsewhere: Cell
    """Answers that have no column."""


class Confusion(NamedTuple):
    """The worst pairs, and the matrix of all classes or of those in the worst pairs."""

    pairs: list[Pair]
    rows: list[MatrixRow]


def confusion_of(card: ModelCard) -> Confusion:
    counts = Counter({(truth, answer): images for truth, answer, images in card.confusion})
    sizes: Counter[int] = Counter()
    for (truth, _), images in counts.items():
        sizes[truth] += images

    def cell(truth: int, answer: int) -> Cell:
        return Cell(counts[truth, answer], sizes[truth])

    mistakes = [(truth, answer) for truth, answer in counts if truth != answer]
    worst = sorted(mistakes, key=lambda pair: cell(*pair).least_share, reverse=True)[:_MAX_PAIRS]
    in_pairs = sorted({index for pair in worst for index in pair})
    shown = range(len(card.classes)) if len(card.classes) <= _MAX_WHOLE_MATRIX else in_pairs

    def row(truth: int) -> MatrixRow:
        cells = [cell(truth, answer) for answer in shown]
        return MatrixRow(
            card.classes[truth], cells, Cell(sizes[truth] - sum(each.images for each in cells), sizes[truth])
        )

    pairs = [Pair(card.classes[truth], card.classes[answer], cell(truth, answer)) for truth, answer in worst]
    return Confusion(pairs, [row(truth) for truth in shown])
