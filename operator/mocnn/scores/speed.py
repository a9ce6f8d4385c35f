"""Times calls against each other on this machine."""

import platform
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOST_ROUNDS, _RUNS = 40, 3
_FRAMES = (640, 480), (1920, 1080)

Calls = dict[str, Callable[[], object]]
"""One run of a file, by a description of its input."""


def milliseconds(
    calls: Sequence[Callable[[], object]], seconds: float = np.inf, between: Callable[[], None] = lambda: None
) -> NDArray[np.float64]:
    """They take turns, so a busy spell hits all alike. A turn counts by its best run, which had warm caches.

    No round begins after that many seconds.
    """
    rounds: list[list[float]] = []
    deadline = time.monotonic() + seconds
    while not rounds or (len(rounds) < _MOST_ROUNDS and time.monotonic() < deadline):
        rounds.append([min(_seconds(call, between) for _ in range(_RUNS)) for call in calls])
    timings: NDArray[np.float64] = (1000 * np.median(rounds, axis=0)).round(4)
    return timings


def onnx_calls(runtime: Any) -> Calls:
    """They run on noise. A raw model is run on camera frames, the smallest first."""
    (port,), rng = runtime.get_inputs(), np.random.default_rng(0)
    inputs: dict[str, NDArray[Any]]
    if port.type == "tensor(uint8)":
        batch = (1,) if port.name == "frames" else ()
        inputs = {
            f"a {width}×{height} frame": rng.integers(0, 256, (*batch, height, width, 3), np.uint8)
            for width, height in _FRAMES
        }
    else:
        inputs = {preprocessed(port.shape[2:]): rng.random((1, *port.shape[1:]), np.float32)}
    return {given: partial(runtime.run, None, {port.name: values}) for given, values in inputs.items()}


def preprocessed(sides: Sequence[int]) -> str:
    return f"{'×'.join(map(str, sides))}, preprocessed"


def processor() -> str:
    with suppress(OSError):
        if name := re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return name[1]
    return platform.machine()


def _seconds(call: Callable[[], object], before: Callable[[], None]) -> float:
    before()
    began = time.perf_counter()
    call()
    return time.perf_counter() - began
