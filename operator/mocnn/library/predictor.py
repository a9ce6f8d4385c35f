"""Runs a fetched image classifier in ONNX Runtime."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mocnn.api.errors import InputError
from mocnn.documents import cards
from mocnn.documents.cards import FetchedCard
from mocnn.documents.preprocessing import Preprocessing, VolumePreprocessing
from mocnn.images import preprocess
from mocnn.images.batches import images_at_once
from mocnn.images.square import as_images
from mocnn.problems import MultiLabel, problem_in


class Predictor:
    """Any of a model's ONNX files will do alone, as each carries its classes and its preprocessing."""

    def __init__(self, path: Path) -> None:
        from mocnn.scores.runtime import open_runtime  # slow to import

        file = path / cards.ONNX if path.is_dir() else path
        if not file.is_file():
            raise InputError("InvalidModel", f"There is no {file}. Give a folder from `mocnn fetch`, or an ONNX file.")
        try:
            # A core for each image is faster than all the cores for one image after another.
            self._runtime = open_runtime(file.read_bytes(), threads=1)
            metadata = self._runtime.get_modelmeta().custom_metadata_map
            self.classes: list[str] = json.loads(metadata["classes"])
            self.problem = problem_in(metadata)
        except Exception:  # ONNX Runtime's errors share no other base
            raise InputError("InvalidModel", f"{file} is not an ONNX model from `mocnn fetch`.") from None
        (port,) = self._runtime.get_inputs()
        self._input, self.outputs = port.name, [each.name for each in self._runtime.get_outputs()]
        if "preprocessing" in metadata:
            self.preprocessing = Preprocessing.model_validate_json(metadata["preprocessing"])
        elif len(port.shape) == 4:  # from release 0.1.0
            self.preprocessing = Preprocessing(image_size=port.shape[-1])
        else:
            raise InputError("InvalidModel", f"{file} segments volumes. Give its folder to predict or evaluate.")

    @property
    def is_multi_label(self) -> bool:
        return isinstance(self.problem, MultiLabel)

    def probabilities(self, content: bytes) -> NDArray[np.float32]:
        """Of each class, for the content of an image file."""
        (found,) = self.run([preprocess(content, self.preprocessing)])
        return found["probabilities"]

    def run(self, squares: Sequence[NDArray[np.uint8]]) -> Iterator[dict[str, NDArray[Any]]]:
        """Yields what the file makes of each image, by the names of its outputs. All files give `probabilities`."""
        at_once = 1 if self._input == "image" else images_at_once(self.preprocessing.image_size)
        for start in range(0, len(squares), at_once):
            given = {self._input: self._as_input(np.array(squares[start : start + at_once]))}
            found = dict(zip(self.outputs, self._runtime.run(None, given), strict=True))
            if "logits" in found:
                found["probabilities"] = self.problem.probabilities(found["logits"])
            yield from (dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True))

    def _as_input(self, squares: NDArray[np.uint8]) -> NDArray[Any]:
        if self._input == "images":
            return as_images(squares)
        return squares[0] if self._input == "image" else squares


def segments_volumes(model: Path) -> bool:
    return (model / cards.CARD).is_file() and isinstance(FetchedCard.of(model).preprocessing, VolumePreprocessing)
