"""Runs a fetched image classifier in ONNX Runtime."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mocnn.api.errors import InputError
from mocnn.documents import cards
from mocnn.documents.cards import FetchedCard
from mocnn.documents.preprocessing import Preprocessing, VolumePreprocessing
from mocnn.images import preprocess
from mocnn.problems import MultiLabel, problem_in


class Predictor:
    """Any of a model's ONNX files will do alone, as each carries its classes and its preprocessing."""

    def __init__(self, path: Path) -> None:
        from mocnn.scores.runtime import open_runtime  # slow to import

        file = path / cards.ONNX if path.is_dir() else path
        try:
            # A core for each image is faster than all the cores for one image after another.
            self._runtime = open_runtime(file.read_bytes(), threads=1)
            metadata = self._runtime.get_modelmeta().custom_metadata_map
            self.classes: list[str] = json.loads(metadata["classes"])
            self.problem = problem_in(metadata)
        except Exception:  # ONNX Runtime's errors share no other base
            raise InputError("InvalidModel", f"{file} is not an ONNX model from `mocnn fetch`.") from None
        (port,) = self._runtime.get_inputs()
        self._is_raw, self.outputs = port.name == "image", [each.name for each in self._runtime.get_outputs()]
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
        return self.run(preprocess(content, self.preprocessing))["probabilities"]

    def run(self, square: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
        """What the file makes of one image, by the names of a raw model's outputs."""
        if self._is_raw:
            found = self._runtime.run(None, {"image": square})
            return {name: each[0] for name, each in zip(self.outputs, found, strict=True)}
        return {"probabilities": self.problem.probabilities(self.logits(square))}

    def logits(self, square: NDArray[np.uint8]) -> NDArray[np.float32]:
        images = square.transpose(2, 0, 1)[None].astype(np.float32) / 255
        found: NDArray[np.float32] = self._runtime.run(None, {"images": images})[0][0]
        return found


def segments_volumes(model: Path) -> bool:
    return (model / cards.CARD).is_file() and isinstance(FetchedCard.of(model).preprocessing, VolumePreprocessing)
