"""The one checkpoint layout: a safetensors file of tensors named GROUP/NAME, with a JSON header."""

import logging
import time
from contextlib import suppress
from typing import TypeVar

import safetensors.torch

from mocnn.api.errors import BlockedError
from mocnn.documents.base import Stored
from mocnn_trainer.context import Context
from mocnn_trainer.training.tensors import Weights, cpu_copies

log = logging.getLogger(__name__)

_MIN_INTERVAL_SECONDS = 60
_TIME_SHARE = 0.02

Header = TypeVar("Header", bound=Stored)


def pack_checkpoint(header: Stored, tensors: Weights) -> bytes:
    return safetensors.torch.save(cpu_copies(tensors), {"header": header.to_bytes().decode()})


def read_checkpoint(context: Context, kind: type[Header], key: str | None = None) -> tuple[Header, Weights] | None:
    """By default it reads the task's own. It returns None if that is missing or damaged."""
    if not (path := context.fetch(key or context.checkpoint_key)):
        return None
    try:
        with safetensors.safe_open(path, "pt") as file:
            (header,) = file.metadata().values()
        return kind.from_bytes(header.encode()), safetensors.torch.load(path.read_bytes())
    except (safetensors.SafetensorError, ValueError):
        log.warning("the checkpoint is damaged; starting afresh")
        return None


class Checkpoints:
    """It saves a training every minute, or less often if saving would take over 2% of its time."""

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
