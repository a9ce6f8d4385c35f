"""What a backbone costs at every depth: exactly in FLOPs, and roughly in the time that it takes to train."""

import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mocnn_trainer.families.measure import Tally, traced
from mocnn_trainer.training.device import autocast, clock
from mocnn_trainer.transfer.stages import Backbone

_TIMED_SIDES = 96, 160
_CPU_BATCH, _GPU_BATCH = 8, 32


class StageCosts(NamedTuple):
    flops: int
    parameters: int
    workload: dict[str, int]


def count_costs(by_width: dict[float, Backbone], side: int, classes: int, depths: int) -> dict[float, list[StageCosts]]:
    """Item N is for the network with N stages dropped. Costs add up, so one pass at the full width gives them all."""
    whole = by_width[1]
    maps = torch.zeros(1, 3, side, side, device=next(whole.stages.parameters()).device)
    tallies = {width: Tally() for width in by_width}
    parameters = dict.fromkeys(by_width, 0)
    found: dict[float, list[StageCosts]] = {width: [] for width in by_width}
    for number, (stage, channels) in enumerate(zip(whole.stages, whole.widths, strict=True)):
        maps, flops, steps = traced(stage, maps)
        for width, tally in tallies.items():
            tally.add(twin := by_width[width].stages[number], stage, flops, steps)
            parameters[width] += sum(each.numel() for each in twin.parameters())
            if number >= len(whole.stages) - depths:
                head = channels * classes
                work = Counter(tally.workload) + Counter(passes=2, passValues=channels + classes, matrixProducts=head)
                found[width].insert(0, StageCosts(tally.flops + head, parameters[width] + head + classes, dict(work)))
    return found


def flops_per_second() -> float:
    """An exported network gets about half of what one core gives a dense convolution."""
    maps = torch.ones(8, 128, 32, 32).contiguous(memory_format=torch.channels_last)
    weights, times = torch.ones(128, 128, 3, 3), []
    with one_thread():
        for _ in range(5):
            began = time.monotonic()
            torch.conv2d(maps, weights, padding=1)
            times.append(time.monotonic() - began)
    return weights.numel() * maps[:, 0].numel() / statistics.median(times) / 2


def _random_batch(side: int, device: torch.device) -> Tensor:
    images = torch.rand(_CPU_BATCH if device.type == "cpu" else _GPU_BATCH, 3, side, side, device=device)
    return images.contiguous(memory_format=torch.channels_last)


def _clock(device: torch.device) -> float:
    """On a busy machine, a short timing of a CPU by the wall clock is mostly chance. Windows has no finer one."""
    return time.thread_time() if device.type == "cpu" and sys.platform != "win32" else clock(device)


class Pace:
    """A pace is how long one image takes through a backbone's stages, on one GPU or one core."""

    def __init__(self, stages: nn.Sequential, precision: torch.dtype | None) -> None:
        self._stages, self._device = stages, next(stages.parameters()).device
        with torch.no_grad(), one_thread(), autocast(self._device, precision):
            self._small, self._large = (np.minimum(self._time(side), self._time(side)) for side in _TIMED_SIDES)

    def seconds(self, side: int, dropped: int = 0) -> float:
        """They are linear in the pixels, and never less than in proportion to them."""
        small, large = (float(times[-1 - dropped]) for times in (self._small, self._large))
        few, many = (each**2 for each in _TIMED_SIDES)
        per_pixel = min(max((large - small) / (many - few), small / many), small / few)
        return small + per_pixel * (side**2 - few)

    def _time(self, side: int) -> list[float]:
        """Returns the seconds from the input to the end of each stage."""
        maps = _random_batch(side, self._device)
        began, times = _clock(self._device), []
        for stage in self._stages:
            maps = stage(maps)
            times.append(_clock(self._device) - began)
        return [seconds / len(maps) for seconds in times]


@contextmanager
def one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
