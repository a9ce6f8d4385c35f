"""A trained image classifier, for Python programs. It needs no torch."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mocnn.api.errors import InputError
from mocnn.images import UnusableImageError, preprocess
from mocnn.images.batches import in_batches
from mocnn.images.picture import read_image_file
from mocnn.library.answers import Answer, Answerer

if TYPE_CHECKING:
    from mocnn.documents.dataset import Split
    from mocnn.library.evaluation import AnyEvaluation

PathLike = str | os.PathLike[str]
AnyImage = PathLike | Image.Image | NDArray[np.uint8]
_Square = NDArray[np.uint8] | InputError
"""What the network takes of an image, or why it can take nothing."""


class Model:
    """A model answers images, and scores itself on labelled ones."""

    def __init__(self, path: Path) -> None:
        self.path, self._answerer = path.absolute(), Answerer(path)
        self.classes, self.preprocessing = self._answerer.classes, self._answerer.preprocessing
        thresholds = self._answerer.problem.thresholds
        self.thresholds = dict(zip(self.classes, thresholds, strict=True)) if thresholds else None
        """A multi-label model answers each class whose probability is at least this. Another model has none."""

    def predict(self, images: AnyImage | Iterable[AnyImage], top_k: int = 1, *, heatmaps: bool = False) -> list[Answer]:
        """Returns an answer for each image: a file's path, a PIL image, or an RGB array of uint8 shaped H×W×3."""
        answers = []
        for answer in self.stream(images, top_k, heatmaps=heatmaps):
            if isinstance(answer, InputError):
                raise answer
            answers.append(answer)
        return answers

    def stream(
        self, images: AnyImage | Iterable[AnyImage], top_k: int = 1, *, heatmaps: bool = False
    ) -> Iterator[Answer | InputError]:
        """Yields the answers of `predict` as they come. An unusable image yields its error, and the rest go on."""
        if top_k < 1:
            raise InputError("InvalidSpec", "top_k must be at least 1.")
        if heatmaps:
            self._answerer.require_heatmaps()

        def answer(batch: list[PathLike | _Square]) -> list[Answer | InputError]:
            squares = [self._square(each, each) if isinstance(each, str | os.PathLike) else each for each in batch]
            usable = [each for each in squares if not isinstance(each, InputError)]
            answers = self._answerer.answers(usable, top_k, with_heat=heatmaps)
            return [each if isinstance(each, InputError) else next(answers) for each in squares]

        # An image in memory is shrunk at once: it may be large, and the caller may close or reuse it for the next.
        taken = (
            image if isinstance(image, str | os.PathLike) else self._square(image, f"Image {number}")
            for number, image in enumerate(_several(images))
        )
        return in_batches(answer, taken)

    def evaluate(self, source: PathLike, split: "Split | None" = None, **layout: Any) -> "AnyEvaluation":
        """Scores it on the source's images that it has not seen. `layout` takes a dataset's settings."""
        from mocnn.library.evaluation import evaluate  # slow to import

        return evaluate(self.path, os.fspath(source), split, layout)

    def _square(self, image: object, name: PathLike) -> _Square:
        try:
            return preprocess(_opened(image), self.preprocessing)
        except (UnusableImageError, OSError) as error:
            return InputError("InvalidImage", f"{name}: {error}")

    def __repr__(self) -> str:
        return f"<mocnn.Model of {len(self.classes)} classes, at {self.path}>"


def load(path: PathLike) -> Model:
    """Opens a fetched folder, or one of its ONNX files."""
    return Model(Path(path))


def _several(images: object) -> Iterable[object]:
    is_one_array = isinstance(images, np.ndarray) and images.ndim not in (1, 4)
    return [images] if is_one_array or isinstance(images, str | bytes) or not isinstance(images, Iterable) else images


def _is_image(array: NDArray[Any]) -> bool:
    """It is grey, RGB or RGBA."""
    return array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))


def _opened(image: object) -> bytes | Image.Image:
    if isinstance(image, str | os.PathLike):
        return read_image_file(image)
    if isinstance(image, np.ndarray):
        if image.dtype != np.uint8 or not image.size or not _is_image(image):
            raise UnusableImageError(f"an array must be uint8 and H×W×3, and this is {image.dtype} and {image.shape}")
        return Image.fromarray(image)
    if not isinstance(image, Image.Image):
        raise UnusableImageError(f"a {type(image).__name__} is not a path, a PIL image or an array")
    return image
