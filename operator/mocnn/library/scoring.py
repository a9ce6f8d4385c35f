"""Has fetched models answer the labelled images of a source that they have not seen."""

from collections.abc import Callable, Sequence
from pathlib import Path

from safetensors import SafetensorError

from mocnn.api.base import Model
from mocnn.api.errors import InputError
from mocnn.api.text import printable
from mocnn.datasets.collection import Collection, some
from mocnn.datasets.scratch import scratch_squares
from mocnn.datasets.workspace import Workspace
from mocnn.documents.cards import SPLITS_FILE
from mocnn.documents.dataset import Split
from mocnn.images import UnusableImageError
from mocnn.images.picture import read_picture
from mocnn.images.seen import unpack_splits
from mocnn.library.predictor import Predictor
from mocnn.scores import Labels


class Answer(Model):
    """What the model said of one file."""

    image: str
    label: str
    answer: str
    probability: float


def known_splits(model: Path) -> dict[int, Split]:
    """A model of an earlier release, or a federation's, doesn't know its images."""
    file = (model if model.is_dir() else model.parent) / SPLITS_FILE
    try:
        return unpack_splits(file.read_bytes()) if file.exists() else {}
    except (SafetensorError, KeyError):
        raise InputError("InvalidModel", f"{file} is damaged. Fetch the model again.") from None


def answers_to(
    predictors: Sequence[Predictor], collection: Collection, is_wanted: Callable[[bytes], bool], workspace: Workspace
) -> tuple[list[list[Answer]], Labels]:
    """Returns each predictor's answers, and the scene of each image."""
    from mocnn.datasets.decoding import identify  # SciPy is slow to import
    from mocnn.datasets.related.graph import components, sharing
    from mocnn.datasets.related.relate import scenes_among
    from mocnn.datasets.related.thumbnails import THUMBNAIL_SIZE, Thumbnails

    answers: list[list[Answer]] = [[] for _ in predictors]
    scored, hashes, others = [], [], []
    with scratch_squares(workspace, THUMBNAIL_SIZE) as squares:
        thumbnails = Thumbnails(squares)
        for sample in collection.samples:
            try:
                _, pixel_hash, thumbnail = identify(read_picture(content := collection.read(sample.path)))
                if not is_wanted(pixel_hash):
                    others.append(sample.path)
                    continue
                said = [each.likeliest(content) for each in predictors]
            except UnusableImageError as error:
                collection.skipped.append(f"{sample.path}: {error}")
                continue
            for own, (answer, probability) in zip(answers, said, strict=True):
                image = printable(sample.path)
                own.append(Answer(image=image, label=sample.label, answer=answer, probability=round(probability, 4)))
            scored.append(sample)
            hashes.append(pixel_hash)
            thumbnails.append(thumbnail)
        collection.note("{} images were left out, as the model has seen them or they are not of that split", others)
        if not scored:
            cause = collection.notes[-1] if others else f"None could be read: {some(collection.skipped, 3)}."
            raise InputError("InvalidDataset", f"There is no image to score. {cause}")
        pairs = [*sharing(hashes), *scenes_among(scored, hashes, thumbnails, workspace)]
    return answers, components(len(scored), pairs)
