"""The images that an export is checked on, and the private cache where a fetched model's own are kept."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from PIL import Image
from platformdirs import user_cache_path
from safetensors import SafetensorError

from mocnn.api.errors import InputError
from mocnn.documents import cards
from mocnn.exporters.base import Pixels
from mocnn.problems import Targets


@dataclass(frozen=True)
class Samples:
    """Samples are squares at a model's size, with their labels if those are known."""

    squares: Pixels
    labels: Targets | None
    description: str

    @classmethod
    def held_out(cls, folder: Path, onnx_file: bytes) -> Self | None:
        """Returns a model's own. They lie beside it in a run's output folder, and otherwise where `keep` put them."""
        file = next(filter(Path.is_file, [folder / cards.SAMPLES, _cached(onnx_file)]), None)
        if not file:
            return None
        try:
            found = safetensors.numpy.load(file.read_bytes())
            return cls(found["pixels"], found["labels"], "held-out images")
        except (SafetensorError, KeyError):
            raise InputError("InvalidModel", f"{file} is damaged. Fetch the model again, or give --images.") from None

    @classmethod
    def made_up(cls, side: int) -> Self:
        """They range from broad patches of colour to fine noise."""
        rng = np.random.default_rng(0)
        patches = (rng.integers(0, 256, (count, count, 3), np.uint8) for count in (2, 4, 8, 16, 32, 64))
        squares = [np.asarray(Image.fromarray(each).resize((side, side))) for each in patches]
        return cls(np.stack(squares), None, "made-up images")


def keep(content: bytes, onnx_file: bytes) -> None:
    """Keeps a model's samples outside its folder, which is made to be handed on, where only this user can read them."""
    file = _cached(onnx_file)
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    file.write_bytes(content)


def _cached(onnx_file: bytes) -> Path:
    return user_cache_path("mocnn", appauthor=False) / "samples" / f"{sha256(onnx_file).hexdigest()[:32]}.safetensors"
