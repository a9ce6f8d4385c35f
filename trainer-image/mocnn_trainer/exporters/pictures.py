"""Finds the images whose labels a model most firmly disagrees with, and makes thumbnails of them."""

import base64
import heapq
import io
from collections.abc import Iterable
from functools import cache
from operator import attrgetter

import numpy as np
from PIL import Image

from mocnn.datasets.listing import file_names
from mocnn.documents.dataset import Dataset, Split
from mocnn.documents.pictures import MAX_PICTURES, THUMBNAIL_SIZE, Picture, Pictures
from mocnn.images.heatmap import overlay
from mocnn.problems import Classification, Outputs
from mocnn.problems.base import Disagreement
from mocnn_trainer.context import Context
from mocnn_trainer.exporters.reader import Reader, Reading
from mocnn_trainer.exporters.samples import SplitSamples


class Gallery:
    """A gallery pictures one model's disagreements with a dataset. Given a reader, it adds heat maps."""

    def __init__(
        self, problem: Classification, dataset: Dataset, context: Context, reader: Reader | None = None
    ) -> None:
        self._problem, self._classes, self._reader = problem, dataset.classes, reader
        self._names = cache(lambda split: context.with_retries(file_names, context.store, dataset, split))

    def most_confident(self, tested: Reading) -> Pictures:
        """The reading is of a whole split."""
        found = self._problem.disagreements(tested.samples.labels, self._problem.probabilities(tested.logits))

        def firmest(some: Iterable[Disagreement]) -> list[Picture]:
            return self.pictures(
                heapq.nlargest(MAX_PICTURES, some, key=attrgetter("answer_probability")), tested.samples
            )

        return Pictures(
            mistakes=firmest(each for each in found if None not in (each.label, each.answer)),
            misses=firmest(each for each in found if each.answer is None),
            false_alarms=firmest(each for each in found if each.label is None),
        )

    def pictures(self, found: list[Disagreement], samples: SplitSamples) -> list[Picture]:
        """Each one's `image` is a row of the samples' split."""
        shown = samples.only(np.array([each.image for each in found], np.int64))
        heatmaps = self._reader.heatmaps(shown) if self._reader and found else iter(())
        return [self._picture(each, samples, next(heatmaps, None)) for each in found]

    def file(self, split: Split, row: int) -> str | None:
        return files[row] if (files := self._names(split)) else None

    def _picture(self, found: Disagreement, samples: SplitSamples, heatmaps: Outputs | None) -> Picture:
        (subject, probability), image = found.subject, Image.fromarray(samples.pixels[found.image])
        image.thumbnail((THUMBNAIL_SIZE, THUMBNAIL_SIZE))
        labels = self._problem.classes_in(samples.split_labels[found.image])
        heat = None if heatmaps is None else self._problem.heat(heatmaps, subject)
        return Picture(
            name=self.file(samples.split, found.image),
            label=", ".join(self._classes[each] for each in labels),
            answer=self._classes[subject],
            probability=round(probability, 4),
            jpeg=_jpeg(image),
            heatmap=None if heat is None else _jpeg(overlay(image, heat, "stretch")),
        )


def _jpeg(image: Image.Image) -> str:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=80)
    return base64.b64encode(jpeg.getvalue()).decode()
