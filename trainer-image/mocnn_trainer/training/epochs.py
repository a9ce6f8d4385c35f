"""Runs the loop epoch by epoch, so that it can be stopped at any step and resumed there."""

import itertools
import logging
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from torch import Tensor

from mocnn.documents.base import Stored
from mocnn_trainer.context import Context, PermanentError
from mocnn_trainer.training.checkpoint import Checkpoints, read_checkpoint
from mocnn_trainer.training.device import clock
from mocnn_trainer.training.loop import Loop
from mocnn_trainer.training.tensors import Weights, nest, unnest

log = logging.getLogger(__name__)

Batches = Callable[[int, int], Iterable[tuple[Tensor, Any]]]
"""An epoch's batches, given its number and the step to start at. The same arguments give the same batches."""
Schedule = Callable[[float], float]
"""The share of the peak rates, given the share of the training that is done."""


class TrainingProgress(Stored):
    """It is the header of a training's checkpoint."""

    steps: int = 0
    step: int = 0
    """Within the current epoch."""
    seconds: float = 0
    warm_up_seconds: float = 0
    """Those of a GPU's first step with each shape of batch, in which it chooses its kernels."""
    losses: list[float] = []
    accuracies: list[float] = []


class Epochs:
    """It drives a Loop with heartbeats and checkpoints, and keeps its curves."""

    def __init__(self, loop: Loop, batches: Batches, steps: int, context: Context) -> None:
        self._began = time.monotonic()
        self.loop, self._batches, self.steps, self._context = loop, batches, steps, context
        self._checkpoints, self.progress = Checkpoints(context), TrainingProgress()
        self.hurried = 0.0
        """The share of its schedule that the deadline wants done by now."""
        self._shapes: set[tuple[int, ...]] = set()
        self.best: Weights = {}
        """A copy of the best epoch's weights, if the caller keeps one."""
        if saved := read_checkpoint(context, TrainingProgress):
            self.progress, groups = saved[0], unnest(saved[1])
            self._began -= self.progress.seconds
            self.best = groups.get("best", {})
            loop.restore(groups)
            log.info("resumed at epoch %d, step %d", self.done + 1, self.progress.step)
        if loop.device.type == "cuda" and os.environ.get("MOCNN_CUDA_GRAPH") == "1":
            loop.capture_graph(next(iter(batches(0, 0)))[0])

    @property
    def done(self) -> int:
        return len(self.progress.losses)

    @property
    def seconds(self) -> float:
        return round(time.monotonic() - self._began, 2)

    def run(self, total: int, schedule: Schedule, deadline: float = math.inf) -> Iterator[int]:
        """Trains until `total` steps are done or the deadline comes, and yields each epoch's number at its end.

        A training that is behind halfway to its deadline hurries through the rest of its schedule.
        """
        loop, progress = self.loop, self.progress
        while progress.steps < total and (self.seconds < deadline or progress.step or not self.done):
            loop.model.train()
            for inputs, targets in itertools.islice(self._batches(self.done, progress.step), total - progress.steps):
                self._context.heartbeat(before_stopping=self.save)
                if self._checkpoints.is_due:
                    self.save()
                self.hurried = float(np.interp(self.seconds / deadline, [0.5, 1], [0, 1])) if progress.steps else 0
                self._step(inputs, targets, schedule(max(progress.steps / total, self.hurried)))
                progress.steps, progress.step = progress.steps + 1, progress.step + 1
                if self.seconds >= deadline:
                    break
            mean_loss = loop.loss_sum.item() / progress.step
            check_finite(math.isfinite(mean_loss))
            progress.losses.append(round(mean_loss, 5))
            progress.step = 0
            loop.loss_sum.zero_()
            yield self.done

    def _step(self, inputs: Tensor, targets: Any, rate_factor: float) -> None:
        if inputs.is_cpu or inputs.shape in self._shapes:
            self.loop.step(inputs, targets, rate_factor)
            return
        began = clock(inputs.device)
        self.loop.step(inputs, targets, rate_factor)
        self.progress.warm_up_seconds += clock(inputs.device) - began
        self._shapes.add(inputs.shape)

    def save(self) -> None:
        self.progress.seconds = self.seconds
        self._checkpoints.save(self.progress, nest(self.loop.tensors() | {"best": self.best}))


def check_finite(finite: bool) -> None:
    if not finite:
        raise PermanentError("Diverged", "The network's numbers became NaN or infinite. Lower the learning rate.")
