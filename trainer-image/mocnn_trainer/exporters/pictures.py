"""Finds the images whose labels a model most firmly disagrees with, and makes thumbnails of them."""

import base64
import heapq
import io
from functools import cache

import numpy as np
from PIL import Image

from mocnn.datasets.listing import file_names
from mocnn.documents.dataset import Dataset, Split
from mocnn.documents.pictures import MAX_PICTURES, THUMBNAIL_SIZE, Picture, Pictures
from mocnn.images.heatmap import overlay
from mocnn.problems import Classification
from mocnn.problems.base import Disagreement
from mocnn_trainer.context import Context
from mocnn_trainer.exporters.reader import Reader, Reading
from mocnn_trainer.exporters.samples import Samples


class Gallery:
    """A gallery pictures one model's disagreements with a dataset. Given a reader, it adds heat maps."""

    def __init__(self, problem: Classification, dataset: Dataset, context: Context, reader: Reader | None = None):
        self._problem, self._classes, self._reader = problem, dataset.classes, reader

        @cache
        def names(split: Split) -> list[str] | None:
            return context.with_retries(file_names, context.store, dataset, split)

        self._names = names

    def most_confident(self, tested: Reading) -> Pictures:
        """The reading is of a whole split."""
        found = self._problem.disagreements(tested.samples.labels, self._problem.probabilities(tested.logits))

        def pictures(*, has_label: bool, has_answer: bool) -> list[Picture]:
            some = (
                each for each in found if (each.label is not None, each.answer is not None) == (has_label, has_answer)
            )
            firmest = heapq.nlargest(MAX_PICTURES, some, key=lambda each: each.answer_probability)
            return self.pictures(firmest, tested.samples)

        return Pictures(
            mistakes=pictures(has_label=True, has_answer=True),
            misses=pictures(has_label=True, has_answer=False),
            false_alarms=pictures(has_label=False, has_answer=True),
        )

    def pictures(self, found: list[Disagreement], samples: Samples) -> list[Picture]:
        """Each one's `image` is a row of the samples' split."""
        shown = samples.only(np.array([each.image for each in found], np.int64))
        heatmaps = self._reader.heatmaps(shown) if self._reader else iter(())
        pictures = []
        for each, target in zip(found, shown.labels, strict=True):
            image = Image.fromarray(samples.pixels[each.image])
            image.thumbnail((THUMBNAIL_SIZE, THUMBNAIL_SIZE))
            (subject, probability), maps = each.subject, next(heatmaps, None)
            pictures.append(
                Picture(
                    name=self.file(samples.split, each.image),
                    label=", ".join(self._classes[label] for label in self._problem.classes_in(target)),
                    answer=self._classes[subject],
                    probability=round(probability, 4),
                    jpeg=_jpeg(image),
                    heatmap=None
                    if maps is None
                    else _jpeg(overlay(image, self._problem.heat(maps, subject), "stretch")),
                )
            )
        return pictures

    def file(self, split: Split, row: int) -> str | None:
        return files[row] if (files := self._names(split)) else None


def _jpeg(image: Image.Image) -> str:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=80)
    return base64.b64encode(jpeg.getvalue()).decode()
