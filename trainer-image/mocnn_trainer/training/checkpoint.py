"""The one checkpoint layout: a safetensors file of tensors named GROUP/NAME, with a JSON header."""

import logging
import time
from contextlib import suppress
from typing import TypeVar

import safetensors.torch
import torch

from mocnn.api.errors import BlockedError
from mocnn.documents.base import Stored
from mocnn_trainer.context import Context
from mocnn_trainer.training.tensors import Weights

log = logging.getLogger(__name__)

_MIN_INTERVAL_SECONDS = 60
_TIME_SHARE = 0.02

Header = TypeVar("Header", bound=Stored)


def pack_checkpoint(header: Stored, tensors: Weights) -> bytes:
    # Copies, as safetensors refuses tensors that share memory, such as tied weights.
    copies = {
        name: value.to("cpu", memory_format=torch.contiguous_format, copy=True) for name, value in tensors.items()
    }
    return safetensors.torch.save(copies, {"header": header.to_bytes().decode()})


def read_checkpoint(context: Context, kind: type[Header]) -> tuple[Header, Weights] | None:
    """None if it is missing or damaged."""
    if not (path := context.fetch(context.checkpoint_key)):
        return None
    try:
        with safetensors.safe_open(path, "pt") as file:
            ((name, header),) = file.metadata().items()
        tensors = safetensors.torch.load(path.read_bytes())
        return kind.from_bytes(header.encode()), _from_format_1(tensors) if name == "progress" else tensors
    except (safetensors.SafetensorError, ValueError):
        log.warning("the checkpoint is damaged; starting afresh")
        return None


def _from_format_1(tensors: Weights) -> Weights:
    """A training's tensors were named `loss`, `model.NAME` and `optimizer.NAME`."""
    renamed = {"loop/loss": tensors.pop("loss")}
    for key, value in tensors.items():
        group, _, name = key.partition(".")
        renamed[f"{'optimizer0' if group == 'optimizer' else group}/{name}"] = value
    return renamed


class Checkpoints:
    """Saves a training every minute, or less often if saving would take over 2% of its time."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._due = time.monotonic() + _MIN_INTERVAL_SECONDS

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, header: Stored, tensors: Weights) -> None:
        began = time.monotonic()
        with suppress(BlockedError):  # training can go on without it
            self._context.store.write(self._context.checkpoint_key, pack_checkpoint(header, tensors))
        self._due = time.monotonic() + max(_MIN_INTERVAL_SECONDS, (time.monotonic() - began) / _TIME_SHARE)
