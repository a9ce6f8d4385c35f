"""Runs the loop epoch by epoch, so that it can be stopped at any step and resumed there."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor

from mocnn.documents.base import Stored
from mocnn_trainer.context import Context, PermanentError
from mocnn_trainer.training.checkpoint import Checkpoints, read_checkpoint
from mocnn_trainer.training.loop import Loop
from mocnn_trainer.training.tensors import nest, unnest

log = logging.getLogger(__name__)

Batches = Callable[[int, int], Iterable[tuple[Tensor, Any]]]
"""An epoch's batches, given its number and the step to start at. The same arguments give the same batches."""


class TrainingProgress(Stored):
    """The header of a training's checkpoint."""

    step: int = 0
    """Within the current epoch."""
    seconds: float = 0
    losses: list[float] = []
    accuracies: list[float] = []


class Epochs:
    """Drives a Loop with heartbeats and checkpoints, and keeps its curves."""

    def __init__(self, loop: Loop, batches: Batches, steps: int, context: Context) -> None:
        self._began = time.monotonic()
        self.loop, self._batches, self.steps, self._context = loop, batches, steps, context
        self._checkpoints, self.progress = Checkpoints(context), TrainingProgress()
        if saved := read_checkpoint(context, TrainingProgress):
            self.progress = saved[0]
            self._began -= self.progress.seconds
            loop.restore(unnest(saved[1]))
            log.info("resumed at epoch %d, step %d", self.done + 1, self.progress.step)
        if loop.device.type == "cuda" and os.environ.get("MOCNN_CUDA_GRAPH") == "1":
            loop.capture_graph(next(iter(batches(0, 0)))[0])

    @property
    def done(self) -> int:
        return len(self.progress.losses)

    @property
    def seconds(self) -> float:
        return round(time.monotonic() - self._began, 2)

    def is_out_of_time(self, seconds: float | None) -> bool:
        """Whether a training that may take `seconds` is over. It never is before its first epoch, or within one."""
        return seconds is not None and self.done > 0 and self.progress.step == 0 and self.seconds >= seconds

    def run(self, total: int, schedule: Callable[[float], float], seconds: float | None = None) -> Iterator[int]:
        """Trains until `total` epochs are done or `seconds` are used, and yields each epoch's number at its end.

        The schedule is given the share that is done, of the steps or of the time, whichever is further on. So a
        training that has to hurry is still a complete schedule.
        """

        def rate_factor(step: int) -> float:
            share_of_time = self.seconds / seconds if seconds and step else 0
            return schedule(min(1, max(step / (total * self.steps), share_of_time)))

        while self.done < total and not self.is_out_of_time(seconds):
            self.train(rate_factor, seconds)
            yield self.done

    def train(self, schedule: Callable[[int], float] = lambda _: 1, seconds: float | None = None) -> None:
        """One epoch, cut short once `seconds` are used. The schedule gives each step's share of the peak rates."""
        loop, progress = self.loop, self.progress
        loop.model.train()
        for inputs, targets in self._batches(self.done, progress.step):
            self._context.heartbeat(before_stopping=self.save)
            if self._checkpoints.is_due:
                self.save()
            loop.step(inputs, targets, schedule(self.done * self.steps + progress.step))
            progress.step += 1
            if seconds is not None and self.seconds >= seconds:
                break

        mean_loss = loop.loss_sum.item() / progress.step
        _check_finite(math.isfinite(mean_loss))
        progress.losses.append(round(mean_loss, 5))
        progress.step = 0
        loop.loss_sum.zero_()

    def predict(self, batches: Iterable[tuple[Tensor, Any]]) -> Tensor:
        """Logits, on the CPU."""
        self.loop.model.eval()
        parts = []
        for inputs, _ in batches:
            parts.append(self.loop.infer(inputs))
            self._context.heartbeat(before_stopping=self.save)
        logits = torch.cat(parts).cpu()
        _check_finite(bool(logits.isfinite().all()))
        return logits

    def save(self) -> None:
        self.progress.seconds = self.seconds
        self._checkpoints.save(self.progress, nest(self.loop.tensors()))


def _check_finite(finite: bool) -> None:
    if not finite:
        raise PermanentError("Diverged", "The network's numbers became NaN or infinite. Lower the learning rate.")
