"""Has fetched models answer the labelled images of a source that they have not seen."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError

from mocnn.api.base import Model
from mocnn.api.errors import InputError
from mocnn.api.text import printable, some
from mocnn.datasets.collection import Collection, Sample
from mocnn.datasets.decoding import identify
from mocnn.datasets.related.graph import components, sharing
from mocnn.datasets.related.relate import scenes_among
from mocnn.datasets.related.thumbnails import THUMBNAIL_SIZE, Thumbnail, Thumbnails
from mocnn.datasets.scratch import scratch_squares
from mocnn.datasets.strata import by_rarest_label
from mocnn.datasets.workspace import Workspace
from mocnn.documents.cards import SPLITS_FILE
from mocnn.documents.dataset import Split
from mocnn.images import UnusableImageError, preprocess
from mocnn.images.batches import in_batches
from mocnn.images.picture import read_picture
from mocnn.images.seen import unpack_splits
from mocnn.library.predictor import Predictor
from mocnn.problems import Outputs
from mocnn.scores import Labels


class LabelledAnswer(Model):
    """What the model said of one file."""

    image: str
    label: str
    answer: str
    probability: float


class ScoredImages(NamedTuple):
    """The images of a collection that were scored, with the scene of each, and what each predictor made of them."""

    collection: Collection
    samples: list[Sample]
    scenes: Labels
    probabilities: list[Outputs]

    def facts(self) -> dict[str, Any]:
        """The fields that every evaluation and every comparison has."""
        return {
            "images": len(self.samples),
            "scenes": len(np.unique(self.scenes)),
            "skipped": list(map(printable, self.collection.skipped)),
            "notes": list(map(printable, self.collection.notes)),
        }


class _Image(NamedTuple):
    pixel_hash: bytes
    thumbnail: Thumbnail
    probabilities: list[Outputs]


def labelled_answers(predictor: Predictor, samples: list[Sample], probabilities: Outputs) -> list[LabelledAnswer]:
    """For a model that gives each image one class."""
    return [
        LabelledAnswer(
            image=printable(sample.path),
            label=sample.label,
            answer=predictor.classes[answer],
            probability=round(row.item(answer), 4),
        )
        for sample, row, answer in zip(samples, probabilities, predictor.problem.answers(probabilities), strict=True)
    ]


def known_splits(model: Path) -> dict[int, Split]:
    """A model of an earlier release, or a federation's, doesn't know its images."""
    file = (model if model.is_dir() else model.parent) / SPLITS_FILE
    try:
        return unpack_splits(file.read_bytes()) if file.exists() else {}
    except (SafetensorError, KeyError):
        raise InputError("InvalidModel", f"{file} is damaged. Fetch the model again.") from None


def answers_to(
    predictors: Sequence[Predictor], collection: Collection, is_wanted: Callable[[bytes], bool], workspace: Workspace
) -> ScoredImages:
    def score(sample: Sample) -> _Image | str | None:
        """Returns None if the image is not wanted, and what is wrong if it is unusable."""
        try:
            picture = read_picture(content := collection.read(sample.path))
            _, pixel_hash, thumbnail = identify(picture)
            if not is_wanted(pixel_hash):
                return None
            # A model of release 0.1.0 has no fit, and reads the file in its own way.
            squares = [
                preprocess(picture if each.preprocessing.fit else content, each.preprocessing) for each in predictors
            ]
        except UnusableImageError as error:
            return str(error)
        outputs = (next(each.run([square])) for each, square in zip(predictors, squares, strict=True))
        return _Image(pixel_hash, thumbnail, [each["probabilities"] for each in outputs])

    probabilities = [np.empty((len(collection.samples), len(each.classes)), np.float32) for each in predictors]
    scored: list[Sample] = []
    hashes, others = [], []
    results = in_batches(lambda batch: list(map(score, batch)), collection.samples)
    with scratch_squares(workspace, THUMBNAIL_SIZE) as squares:
        thumbnails = Thumbnails(squares)
        for sample, result in zip(collection.samples, results, strict=True):
            if result is None:
                others.append(sample.path)
            elif isinstance(result, str):
                collection.skipped.append(f"{sample.path}: {result}")
            else:
                for own, row in zip(probabilities, result.probabilities, strict=True):
                    own[len(scored)] = row
                scored.append(sample)
                hashes.append(result.pixel_hash)
                thumbnails.append(result.thumbnail)
        collection.note("{} images were left out, as the model has seen them or they are not of that split", others)
        if not scored:
            cause = collection.notes[-1] if others else f"None could be read: {some(collection.skipped, 3)}."
            raise InputError("InvalidDataset", f"There is no image to score. {cause}")
        pairs = [*sharing(hashes), *scenes_among(by_rarest_label(scored), hashes, thumbnails, workspace)]
    return ScoredImages(
        collection, scored, components(len(scored), pairs), [each[: len(scored)] for each in probabilities]
    )
