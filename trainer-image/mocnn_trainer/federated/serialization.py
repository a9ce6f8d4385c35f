"""Weights as files."""

import hashlib
from collections.abc import Sequence

import safetensors
import safetensors.torch

from mocnn_trainer.training.tensors import Weights, nest, unnest


def pack(variants: Sequence[Weights]) -> bytes:
    return safetensors.torch.save(nest({f"{index:02}": weights for index, weights in enumerate(variants)}))


def unpack(content: bytes | None) -> list[Weights]:
    """Returns nothing, if it is missing or damaged."""
    try:
        groups = unnest(safetensors.torch.load(content or b""))
    except (safetensors.SafetensorError, KeyError):  # the second for a type that torch lacks
        return []
    return [groups[index] for index in sorted(groups)]


def digest_of(content: bytes | None) -> str:
    return hashlib.sha256(content or b"").hexdigest()[:32]
