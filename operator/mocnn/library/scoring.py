"""Has fetched models answer the labelled images of a source that they have not seen."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from safetensors import SafetensorError

from mocnn.api.base import Model
from mocnn.api.errors import InputError
from mocnn.api.text import printable
from mocnn.datasets.collection import Collection, Sample, some
from mocnn.datasets.decoding import identify
from mocnn.datasets.related.graph import components, sharing
from mocnn.datasets.related.relate import scenes_among
from mocnn.datasets.related.thumbnails import THUMBNAIL_SIZE, Thumbnail, Thumbnails
from mocnn.datasets.scratch import scratch_squares
from mocnn.datasets.workspace import Workspace
from mocnn.documents.cards import SPLITS_FILE
from mocnn.documents.dataset import Split
from mocnn.images import UnusableImageError, preprocess
from mocnn.images.batches import in_batches
from mocnn.images.picture import read_picture
from mocnn.images.seen import unpack_splits
from mocnn.library.predictor import Predictor
from mocnn.scores import Labels


class LabelledAnswer(Model):
    """What the model said of one file."""

    image: str
    label: str
    answer: str
    probability: float


class _Scored(NamedTuple):
    pixel_hash: bytes
    thumbnail: Thumbnail
    answers: list[LabelledAnswer]


def known_splits(model: Path) -> dict[int, Split]:
    """A model of an earlier release, or a federation's, doesn't know its images."""
    file = (model if model.is_dir() else model.parent) / SPLITS_FILE
    try:
        return unpack_splits(file.read_bytes()) if file.exists() else {}
    except (SafetensorError, KeyError):
        raise InputError("InvalidModel", f"{file} is damaged. Fetch the model again.") from None


def answers_to(
    predictors: Sequence[Predictor], collection: Collection, is_wanted: Callable[[bytes], bool], workspace: Workspace
) -> tuple[list[list[LabelledAnswer]], Labels]:
    """Returns each predictor's answers, and the scene of each image."""

    def score(sample: Sample) -> _Scored | str | None:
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
        said = map(Predictor.likeliest, predictors, squares)
        image = printable(sample.path)
        answers = [
            LabelledAnswer(image=image, label=sample.label, answer=name, probability=round(p, 4)) for name, p in said
        ]
        return _Scored(pixel_hash, thumbnail, answers)

    answers: list[list[LabelledAnswer]] = [[] for _ in predictors]
    scored, hashes, others = [], [], []
    results = in_batches(lambda batch: list(map(score, batch)), collection.samples)
    with scratch_squares(workspace, THUMBNAIL_SIZE) as squares:
        thumbnails = Thumbnails(squares)
        for sample, result in zip(collection.samples, results, strict=True):
            if result is None:
                others.append(sample.path)
            elif isinstance(result, str):
                collection.skipped.append(f"{sample.path}: {result}")
            else:
                for own, answer in zip(answers, result.answers, strict=True):
                    own.append(answer)
                scored.append(sample)
                hashes.append(result.pixel_hash)
                thumbnails.append(result.thumbnail)
        collection.note("{} images were left out, as the model has seen them or they are not of that split", others)
        if not scored:
            cause = collection.notes[-1] if others else f"None could be read: {some(collection.skipped, 3)}."
            raise InputError("InvalidDataset", f"There is no image to score. {cause}")
        pairs = [*sharing(hashes), *scenes_among(scored, hashes, thumbnails, workspace)]
    return answers, components(len(scored), pairs)
