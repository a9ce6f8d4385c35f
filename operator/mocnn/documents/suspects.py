"""The images whose labels are probably wrong."""

from mocnn.api.base import Model
from mocnn.api.network import Architecture
from mocnn.documents.base import Stored
from mocnn.documents.dataset import Split
from mocnn.documents.files import StoredFile
from mocnn.documents.pictures import Picture
from mocnn.documents.results import Fraction

MOST_SUSPECTS = 10_000


class Suspect(Model):
    """An image whose label is not the judge's answer.

    Of a multi-label image, one class is in doubt. One of the two is then its name, and the other is `no` and its name.
    """

    file: str | None = None
    """Its path in the source, if it came from a file."""
    split: Split
    label: str
    label_probability: Fraction
    answer: str
    answer_probability: Fraction


class Suspects(Stored):
    """The likeliest to be wrong come first."""

    images: list[Suspect]
    pictures: list[Picture]
    """They show the first few."""


class LabelCheck(Stored):
    """What a check of the labels came to."""

    judge: Architecture
    checked: int
    """It is fewer than all images if time ran out."""
    suspects: int
    file: StoredFile
