"""Finds the images whose labels a model most firmly disagrees with, and makes thumbnails of them."""

import base64
import heapq
import io
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from mocnn.datasets.listing import file_names
from mocnn.documents.dataset import Dataset, Split
from mocnn.documents.pictures import MAX_PICTURES, THUMBNAIL_SIZE, Picture
from mocnn.scores.calibration import Probabilities
from mocnn_trainer.context import Context
from mocnn_trainer.exporters.samples import Samples


class Disagreement(NamedTuple):
    """A class other than an image's label, and the probability that the model gives it."""

    probability: float
    answer: int
    row: int
    samples: Samples


def disagreements(samples: Samples, probabilities: Probabilities) -> Iterator[Disagreement]:
    answers = probabilities.argmax(axis=1)
    for index in np.flatnonzero(answers != samples.labels):
        yield Disagreement(float(probabilities[index].max()), int(answers[index]), int(samples.rows[index]), samples)


def most_confident(found: Iterable[Disagreement], dataset: Dataset, context: Context) -> list[Picture]:
    @cache
    def names(split: Split) -> list[str] | None:
        return context.with_retries(file_names, context.store, dataset, split)

    return [
        Picture(
            name=files[row] if (files := names(samples.split)) else None,
            label=dataset.classes[samples.split_labels[row]],
            answer=dataset.classes[answer],
            probability=round(probability, 4),
            jpeg=_thumbnail(Image.fromarray(samples.pixels[row])),
        )
        for probability, answer, row, samples in heapq.nlargest(MAX_PICTURES, found, key=lambda each: each.probability)
    ]


def _thumbnail(image: Image.Image) -> str:
    image.thumbnail((THUMBNAIL_SIZE, THUMBNAIL_SIZE))
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=80)
    return base64.b64encode(jpeg.getvalue()).decode()
