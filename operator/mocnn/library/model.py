"""A trained image classifier, for Python programs. It needs no torch."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mocnn.api.errors import InputError
from mocnn.documents.dataset import Split
from mocnn.images import UnusableImageError
from mocnn.library.answers import Answer, Answerer, read_image_file
from mocnn.library.evaluation import Evaluation, evaluate

PathLike = str | os.PathLike[str]
AnyImage = PathLike | Image.Image | NDArray[np.uint8]


class Model:
    """A model answers images, and scores itself on labelled ones."""

    def __init__(self, path: Path) -> None:
        self.path, self._answerer = path.absolute(), Answerer(path)
        self.classes = self._answerer.classes

    def predict(self, images: AnyImage | Iterable[AnyImage], top_k: int = 1) -> list[Answer]:
        """Returns an answer for each image: a file's path, a PIL image, or an RGB array of uint8 shaped H×W×3."""
        if top_k < 1:
            raise InputError("InvalidSpec", "top_k must be at least 1.")
        is_one = isinstance(images, str | os.PathLike | Image.Image) or (
            isinstance(images, np.ndarray) and images.ndim in (2, 3)
        )
        several: Any = [images] if is_one else images
        return [self._answer(image, number, top_k) for number, image in enumerate(several)]

    def evaluate(self, source: PathLike, split: Split | None = None, **layout: Any) -> Evaluation:
        """Scores it on the source's images that it has not seen. `layout` takes a dataset's settings."""
        return evaluate(self.path, os.fspath(source), split, layout)

    def _answer(self, image: AnyImage, number: int, top_k: int) -> Answer:
        try:
            return self._answerer.answer(_opened(image), top_k)
        except (UnusableImageError, OSError) as error:
            name = image if isinstance(image, str | os.PathLike) else f"Image {number}"
            raise InputError("InvalidImage", f"{name}: {error}") from None

    def __repr__(self) -> str:
        return f"<mocnn.Model of {len(self.classes)} classes, at {self.path}>"


def load(path: PathLike) -> Model:
    """Opens a fetched folder, or one of its ONNX files."""
    return Model(Path(path))


def _is_image(array: NDArray[Any]) -> bool:
    """It is grey, RGB or RGBA."""
    return array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))


def _opened(image: object) -> bytes | Image.Image:
    if isinstance(image, str | os.PathLike):
        return read_image_file(Path(image))
    if isinstance(image, np.ndarray):
        if image.dtype != np.uint8 or not image.size or not _is_image(image):
            raise UnusableImageError(f"an array must be uint8 and H×W×3, and this is {image.dtype} and {image.shape}")
        return Image.fromarray(image)
    if not isinstance(image, Image.Image):
        raise UnusableImageError(f"a {type(image).__name__} is not a path, a PIL image or an array")
    return image
