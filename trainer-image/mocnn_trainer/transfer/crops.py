"""Serves prepared images at a network's own resolution: whole, or augmented."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mocnn.api.training import kinds_of
from mocnn_trainer.training.augmentation import Draws, augment, draw
from mocnn_trainer.training.data import Images
from mocnn_trainer.training.device import send

_INFERENCE_BATCH = 32
_AREA, _LAST_AREA = 0.7, 0.85
"""The least share of an image that a crop keeps."""
_ZOOMED_AREA_BY_EPOCHS = (8, 24), (0.35, 0.2)
"""A longer training has time for closer crops, and would overfit without them."""
_WIDENING = 0.5, 0.9
_CROPPED_ALIKE = 8
_FIRST_SIDE_SHARE, _FULL_SIDE_FROM, _LEAST_FIRST_SIDE, _SIDE_STEP = 0.6, 0.75, 96, 16
_BRIGHTNESS, _CONTRAST, _TINT = 0.3, 0.3, 0.1
_MAX_ASPECT = 1.2
_ERASED_SHARE = 0.25
_ALIASED_SHARE = 0.4
"""So many images are shrunk as OpenCV and phones do it, with no antialiasing."""


def resize(images: Tensor, side: int, *, antialias: bool = True) -> Tensor:
    """It shrinks as `mocnn predict` shrinks a file, and enlarges in a way that every runtime can."""
    if images.shape[2:] == (side, side):
        return images
    if max(images.shape[2:]) <= side or not antialias:
        return functional.interpolate(images, (side, side), mode="bilinear")
    return functional.interpolate(images, (side, side), mode="bicubic", antialias=True)


def whole_images(images: Images, rows: Tensor, side: int) -> Iterator[Tensor]:
    for pixels in images.batches(rows.split(_INFERENCE_BATCH)):
        yield _resized(pixels, side) / 255


@dataclass
class Crops:
    """It serves shuffled and augmented batches. Seed, epoch and step decide every draw.

    The resolution rises as the training goes on, which saves time. The crops widen towards its end, so that the network
    ends on what it will be shown (Touvron et al., 2019).
    """

    images: Images
    side: int
    batch_size: int
    augmentation: str
    seed: int
    epochs: float
    hurried: Callable[[], float] = lambda: 0
    """The share of the training that counts as done, however few steps were taken."""

    @property
    def steps(self) -> int:
        """Returns the steps per epoch. A last part batch is left out, as its batch statistics would be poor."""
        return max(1, len(self.images) // self.batch_size)

    def epoch(self, epoch: int, start: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Yields its batches from step `start` on, each with its rows."""
        order = torch.from_numpy(np.random.default_rng([self.seed, epoch]).permutation(len(self.images)))
        batches = order.split(self.batch_size)[start : self.steps]
        for step, (batch, pixels) in enumerate(zip(batches, self.images.batches(batches), strict=True), start):
            rng = np.random.default_rng([self.seed, epoch, step + 1])
            share_done = max((epoch + (step + 1) / self.steps) / self.epochs, self.hurried())
            side = rising_side(self.side, share_done)
            inputs = augmented(pixels, side, self.augmentation, rng, self._least_area(share_done))
            yield inputs, send(batch, inputs.device)

    def _least_area(self, share_done: float) -> float:
        first = np.interp(self.epochs, *_ZOOMED_AREA_BY_EPOCHS) if "zoom" in kinds_of(self.augmentation) else _AREA
        return float(np.interp(share_done, _WIDENING, [first, _LAST_AREA]))


def rising_side(side: int, share_done: float) -> int:
    """It takes few values, as a GPU tunes its kernels for each."""
    rising = np.interp(share_done, [0, _FULL_SIDE_FROM], [_FIRST_SIDE_SHARE * side, side])
    return side if rising == side else min(side, max(_LEAST_FIRST_SIDE, _SIDE_STEP * round(rising / _SIDE_STEP)))


def augmented(pixels: Tensor, side: int, augmentation: str, rng: np.random.Generator, least_area: float) -> Tensor:
    """It goes from N×S×S×3 bytes to a network's input. A resized crop takes the place of the other recipes' shift."""
    kinds, count = kinds_of(augmentation), len(pixels)
    if "crop" in kinds:
        parts = [_crop(some, least_area, rng) for some in pixels.split(_CROPPED_ALIKE)]
    else:
        parts = list(pixels.split(_CROPPED_ALIKE))
    images = torch.cat([_resized(part, side, antialias=rng.random() >= _ALIASED_SHARE) for part in parts])
    _, *draws = draw(augmentation, count, side, rng, _ERASED_SHARE)
    flips, centres = (None if each is None else send(each, pixels.device) for each in draws)
    squares = augment(images.permute(0, 2, 3, 1), Draws(shifts=None, flips=flips, erased_centres=centres), slice(None))
    if "turn" in kinds:
        squares = torch.stack([each.rot90(int(rng.integers(4))) for each in squares])
    inputs = squares.permute(0, 3, 1, 2) / 255
    return _relit(inputs, rng) if "colour" in kinds else inputs


def _crop(pixels: Tensor, least_area: float, rng: np.random.Generator) -> Tensor:
    """These crops share a shape, so that one call resizes them all."""
    count, side = pixels.shape[:2]
    area, aspect = rng.uniform(least_area, 1), _MAX_ASPECT ** rng.uniform(-1, 1)
    height, width = (min(side, round(side * math.sqrt(area * stretch))) for stretch in (aspect, 1 / aspect))
    tops, lefts = (rng.integers(0, side - length + 1, count) for length in (height, width))
    corners = zip(pixels, tops, lefts, strict=True)
    return torch.stack([image[top : top + height, left : left + width] for image, top, left in corners])


def _relit(images: Tensor, rng: np.random.Generator) -> Tensor:
    """Each image gets its own brightness, contrast and tint."""

    def factors(reach: float, channels: int = 1) -> Tensor:
        return send(
            torch.from_numpy(rng.uniform(1 - reach, 1 + reach, (len(images), channels, 1, 1))).float(), images.device
        )

    light, contrast = factors(_BRIGHTNESS) * factors(_TINT, channels=3), factors(_CONTRAST)
    grey = images.mean(dim=(1, 2, 3), keepdim=True)
    return images.mul_(contrast * light).add_(grey * (1 - contrast) * light).clamp_(0, 1)


def _resized(pixels: Tensor, side: int, *, antialias: bool = True) -> Tensor:
    """Returns N×3×S×S, in 0..255. A CPU resizes bytes several times faster than floats. A GPU resizes only floats."""
    images = pixels.permute(0, 3, 1, 2)
    resized = resize(images if images.is_cpu else images.float(), side, antialias=antialias)
    return resized if images.is_cpu else resized.clamp(0, 255)
