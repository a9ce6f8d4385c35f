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
    answer: str
    probability: Fraction
    """Of the answer."""
    jpeg: str
    """In base64, at most THUMBNAIL_SIZE pixels a side."""
    heatmap: str | None = None
    """The same JPEG, coloured where the model found its answer."""


class Pictures(Stored):
    """Each list holds at most MAX_PICTURES, the most confident first."""

    mistakes: list[Picture]
    """From the test split."""
    suspects: list[Picture] = []
    """In earlier formats, each model had its own images that are probably mislabelled."""
