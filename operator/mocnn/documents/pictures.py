"""Thumbnails of the images that a model disagrees with, kept beside it for the report."""

from mocnn.api.base import Model
from mocnn.documents.base import Stored
from mocnn.documents.results import Fraction

MAX_PICTURES = 24
THUMBNAIL_SIZE = 96


class Picture(Model):
    """One image whose label is not the model's answer."""

    name: str | None = None
    """Its path in the source, if it came from a file."""
    label: str
    """All its labels, joined by commas. It is empty if the image has none."""
    answer: str
    """For a multi-label model, the class that it missed or raised a false alarm of."""
    probability: Fraction
    """It is that of the answer."""
    jpeg: str
    """It is in base64, at most THUMBNAIL_SIZE pixels a side."""
    heatmap: str | None = None
    """The same JPEG, coloured where the model found its answer."""


class Pictures(Stored):
    """Each list holds at most MAX_PICTURES, the most confident first."""

    mistakes: list[Picture]
    """They are from the test split. A multi-label model has the next two lists in its place."""
    misses: list[Picture] = []
    """A class that the image has and the model didn't answer. The lowest probability comes first."""
    false_alarms: list[Picture] = []
    """A class that the model answered and the image doesn't have."""
    suspects: list[Picture] = []
    """In earlier formats, each model had its own images that are probably mislabelled."""
