"""What every format does: write its files, run them, and check them against the network."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from mocnn.api.errors import InputError, MocnnError
from mocnn.images.square import as_images
from mocnn.problems import problem_in

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

Pixels = NDArray[np.uint8]
Logits = NDArray[np.float32]

_TOLERANCE = 1e-3


def is_rounding(gap: float, logits: Logits) -> bool:
    """Returns whether two runtimes could differ by this much on these logits. A gap of NaN is no rounding."""
    return bool(gap <= _TOLERANCE * max(1, np.abs(logits).max()))


@dataclass(frozen=True)
class Network:
    """A network is a classifier in ONNX, with some images and its answers to them."""

    onnx: bytes
    classes: list[str]
    squares: Pixels
    """N×S×S×3."""

    @cached_property
    def _runtime(self) -> "InferenceSession":
        from mocnn.scores.runtime import open_runtime  # slow to import, and most commands don't need it

        return open_runtime(self.onnx)

    @cached_property
    def logits(self) -> Logits:
        images = as_images(self.squares)
        return np.concatenate([self._runtime.run(["logits"], {"images": image[None]})[0] for image in images])

    @property
    def side(self) -> int:
        return int(self.squares.shape[1])

    @property
    def lists(self) -> dict[str, bytes]:
        """Returns text files with a line for each output: the classes' names, and a multi-label model's thresholds."""
        names = [" ".join(name.splitlines()) for name in self.classes]
        thresholds = problem_in(self._runtime.get_modelmeta().custom_metadata_map).thresholds
        columns = {"labels.txt": names, "thresholds.txt": list(map(str, thresholds or ()))}
        return {file: "".join(f"{line}\n" for line in lines).encode() for file, lines in columns.items() if lines}


class Loaded(Protocol):
    """It is a file that is open in its own runtime."""

    side: int

    def bind(self, square: Pixels) -> Callable[[], Logits]:
        """Prepares the input, and returns what runs the network on it."""


class Exporter(ABC):
    """An exporter owns one file format."""

    name: str
    files: tuple[str, ...]
    """What it may write into a model's folder. The first is the one to load."""
    usage: str
    """What that file takes and returns."""
    extra: str
    """The extra of mocnn that installs its packages."""
    runtime: str
    converter: str
    """The modules that running and writing need."""
    quantises = False
    """If so it needs real images, and can't be expected to give the same logits."""

    @abstractmethod
    def write(self, network: Network, folder: Path) -> None:
        """The folder is a scratch one. It raises ValueError or RuntimeError for a network that it can't convert."""

    @abstractmethod
    def load(self, file: Path, threads: int) -> Loaded: ...

    def size(self, file: Path) -> int:
        """Returns the bytes that loading the file reads."""
        return file.stat().st_size

    def export(self, network: Network) -> tuple[dict[str, bytes], Logits]:
        """Returns the files, and their logits for the network's images. It refuses a conversion that is broken."""
        self.require(self.runtime)
        self.require(self.converter)
        with tempfile.TemporaryDirectory() as scratch:
            try:
                self.write(network, folder := Path(scratch))
                loaded = self.load(folder / self.files[0], threads=1)
                logits = np.array([loaded.bind(square)() for square in network.squares]).reshape(network.logits.shape)
            except (ValueError, RuntimeError) as error:
                causes = " ".join(dict.fromkeys(str(error).splitlines()))[:500]
                raise MocnnError("ConversionFailed", f"Can't convert this network to {self.name}: {causes}") from None
            files = {name: (folder / name).read_bytes() for name in self.files if (folder / name).exists()}
        gap = np.abs(logits - network.logits).max()
        if not (self.quantises or is_rounding(gap, network.logits)):
            raise MocnnError("ExportMismatch", f"Converting to {self.name} went wrong: a logit moved by {gap:.3g}.")
        return files, logits

    def require(self, module: str) -> None:
        if not find_spec(module):
            raise InputError(
                "ExtraMissing", f"This needs {module}. Install mocnn with its extra: pip install '.[{self.extra}]'"
            )
