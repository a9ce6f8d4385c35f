"""Shifts, mirrors and erases parts of a batch of N×S×S×3 pixels, on its own device."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mocnn.api.training import kinds_of

_ERASED_SIDE = 3 / 8
_GREY = 128


class Draws(NamedTuple):
    """Draws say what happens to each image. A kind that is not in use is None."""

    shifts: Tensor | None
    flips: Tensor | None
    erased_centres: Tensor | None


def draw(augmentation: str, count: int, side: int, rng: np.random.Generator, strength: float) -> Draws:
    """`strength` is the share of the images that are shifted, and the share that have a square erased."""
    reach, kinds = max(1, side // 8), kinds_of(augmentation)
    # The order of these draws is part of the paper recipe's results.
    shifts = rng.integers(-reach, reach + 1, (count, 2))
    flips = rng.random(count) < 0.5
    centres = rng.integers(0, side, (count, 2))
    shifts[rng.random(count) >= strength] = 0
    centres[rng.random(count) >= strength] = -side  # clear of the image
    return Draws(
        shifts=torch.from_numpy(shifts) if "crop" in kinds else None,
        flips=torch.from_numpy(flips) if "flip" in kinds else None,
        erased_centres=torch.from_numpy(centres) if "erase" in kinds else None,
    )


def augment(pixels: Tensor, draws: Draws, batch: slice) -> Tensor:
    shifts, flips, erased_centres = (None if each is None else each[batch] for each in draws)
    if shifts is not None:
        pixels = _shift(pixels, shifts)
    if flips is not None:
        pixels = torch.where(flips[:, None, None, None], pixels.flip(2), pixels)
    if erased_centres is not None:
        pixels = _erase(pixels, erased_centres)
    return pixels


def _shift(pixels: Tensor, shifts: Tensor) -> Tensor:
    """Edges repeat, which suits any background."""
    count, side = pixels.shape[:2]
    positions = torch.arange(side, device=pixels.device)
    rows, columns = ((positions + shifts[:, axis, None]).clamp(0, side - 1) for axis in (0, 1))
    return pixels[torch.arange(count, device=pixels.device)[:, None, None], rows[:, :, None], columns[:, None, :]]


def _erase(pixels: Tensor, centres: Tensor) -> Tensor:
    """This is cutout (DeVries and Taylor, 2017)."""
    side = pixels.shape[1]
    positions = torch.arange(side, device=pixels.device)
    rows, columns = ((positions - centres[:, axis, None]).abs() <= side * _ERASED_SIDE / 2 for axis in (0, 1))
    return pixels.masked_fill(rows[:, :, None, None] & columns[:, None, :, None], _GREY)
