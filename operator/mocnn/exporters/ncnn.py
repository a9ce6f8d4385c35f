"""NCNN, in float32."""

import re
import subprocess
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from mocnn.exporters.base import Exporter, Loaded, Logits, Network, Pixels
from mocnn.images.square import as_images

_STEM = "model.ncnn"
_PARAM = f"{_STEM}.param"


class Ncnn(Exporter):
    """It converts with pnnx, the tool of NCNN's makers."""

    name = extra = "ncnn"
    files = (_PARAM, f"{_STEM}.bin", f"{_STEM}.labels.txt", f"{_STEM}.thresholds.txt")
    usage = "It takes one preprocessed image as in0, float32 RGB in 0..1 and shaped 3×S×S, and returns logits as out0."
    runtime, converter = "ncnn", "pnnx"

    def write(self, network: Network, folder: Path) -> None:
        (folder / "model.onnx").write_bytes(network.onnx)
        side, param = network.side, folder / _PARAM
        command: list[str | Path] = [_pnnx(), "model.onnx", f"inputshape=[1,3,{side},{side}]", "fp16=0"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode or not param.exists():
            raise RuntimeError(f"pnnx ended with code {done.returncode}: {done.stderr[-300:]}")
        layers = param.read_text("utf-8")
        # pnnx leaves what it can't convert under PyTorch's name for it.
        if foreign := sorted(set(re.findall(r"^\w+[.:]\S+", layers, re.MULTILINE))):
            raise ValueError(f"NCNN has no layer for {', '.join(foreign)}.")
        # With its input's shape in it, the file is enough to run it.
        sized = re.sub(r"^Input .* in0", rf"\g<0> 0={side} 1={side} 2=3", layers, flags=re.MULTILINE)
        param.write_bytes(sized.encode())
        for name, content in network.lists.items():
            (folder / f"{_STEM}.{name}").write_bytes(content)

    def load(self, file: Path, threads: int) -> Loaded:
        return _Net(file, threads)

    def size(self, file: Path) -> int:
        return file.stat().st_size + file.with_suffix(".bin").stat().st_size


class _Net:
    """It runs a pair of files."""

    def __init__(self, param: Path, threads: int) -> None:
        import ncnn

        self._net, self._matrix, weights = ncnn.Net(), ncnn.Mat, param.with_suffix(".bin")
        options = self._net.opt
        options.num_threads = threads
        options.openmp_blocktime = 0  # or idle threads slow the next file
        options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = False
        sized = re.search(r"^Input .* in0 0=(\d+)", param.read_text("utf-8"), re.MULTILINE)
        if not sized or self._net.load_param(str(param)) or self._net.load_model(str(weights)):
            raise RuntimeError(f"NCNN can't load {param.name} with {weights.name}.")
        self.side = int(sized[1])

    def bind(self, square: Pixels) -> Callable[[], Logits]:
        (planes,) = as_images(square[None])
        image = self._matrix(planes).clone()  # a Mat only borrows an array

        def run() -> Logits:
            with self._net.create_extractor() as extractor:
                extractor.input("in0", image)
                code, logits = extractor.extract("out0")
                if code:
                    raise RuntimeError(f"NCNN failed with code {code}.")
                return np.array(logits)

        return run


def _pnnx() -> Path:
    """Returns the program in the package, which is not imported because that would import torch."""
    package = find_spec("pnnx")
    assert package and package.origin  # noqa: PT018
    return Path(package.origin).with_name("pnnx")
