"""Weights as files, and waiting for the other side."""

import hashlib
import time
from collections.abc import Iterator, Sequence

import safetensors
import safetensors.torch

from mocnn_trainer.context import Context
from mocnn_trainer.training.tensors import Weights, nest, unnest

_QUICKEST, _SLOWEST = 0.02, 2


def pack(variants: Sequence[Weights]) -> bytes:
    return safetensors.torch.save(nest({f"{index:02}": weights for index, weights in enumerate(variants)}))


def unpack(content: bytes | None) -> list[Weights]:
    """Nothing, if it is missing or damaged."""
    try:
        groups = unnest(safetensors.torch.load(content or b""))
    except (safetensors.SafetensorError, KeyError):  # the second for a type that torch lacks
        return []
    return [groups[index] for index in sorted(groups)]


def digest_of(content: bytes | None) -> str:
    return hashlib.sha256(content or b"").hexdigest()[:32]


def polls(context: Context) -> Iterator[float]:
    """Yields the seconds waited, for ever. A pause adds at most a tenth to a wait."""
    began = time.monotonic()
    while True:
        context.heartbeat()
        yield (waited := time.monotonic() - began)
        context.stopping.wait(min(_SLOWEST, max(_QUICKEST, waited / 10)))
