"""Finds the images whose labels a model most firmly disagrees with, and makes thumbnails of them."""

import base64
import heapq
import io
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.special import softmax

from mocnn.datasets.listing import file_names
from mocnn.documents.dataset import Dataset, Split
from mocnn.documents.pictures import MAX_PICTURES, THUMBNAIL_SIZE, Picture
from mocnn.images.heatmap import Heat, overlay
from mocnn_trainer.context import Context
from mocnn_trainer.exporters.reader import Reading
from mocnn_trainer.exporters.samples import Samples


class Disagreement(NamedTuple):
    """A class other than an image's label, and the probability that the model gives it."""

    probability: float
    answer: int
    row: int
    samples: Samples
    heat: Heat | None = None


def disagreements(reading: Reading) -> Iterator[Disagreement]:
    samples, probabilities, answers = reading.samples, softmax(reading.logits, axis=1), reading.logits.argmax(axis=1)
    for index in np.flatnonzero(answers != samples.labels):
        row, heat = int(samples.rows[index]), None if reading.heat is None else reading.heat[index]
        yield Disagreement(float(probabilities[index].max()), int(answers[index]), row, samples, heat)


def most_confident(found: Iterable[Disagreement], dataset: Dataset, context: Context) -> list[Picture]:
    return pictures_of(heapq.nlargest(MAX_PICTURES, found, key=lambda each: each.probability), dataset, context)


def pictures_of(found: Iterable[Disagreement], dataset: Dataset, context: Context) -> list[Picture]:
    @cache
    def names(split: Split) -> list[str] | None:
        return context.with_retries(file_names, context.store, dataset, split)

    def picture(probability: float, answer: int, row: int, samples: Samples, heat: Heat | None) -> Picture:
        image = Image.fromarray(samples.pixels[row])
        image.thumbnail((THUMBNAIL_SIZE, THUMBNAIL_SIZE))
        return Picture(
            name=files[row] if (files := names(samples.split)) else None,
            label=dataset.classes[samples.split_labels[row]],
            answer=dataset.classes[answer],
            probability=round(probability, 4),
            jpeg=_jpeg(image),
            heatmap=None if heat is None else _jpeg(overlay(image, heat, "stretch")),
        )

    return [picture(*each) for each in found]


def _jpeg(image: Image.Image) -> str:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=80)
    return base64.b64encode(jpeg.getvalue()).decode()
