"""Draws a class activation map (Zhou et al., 2016) over the image that it was made from."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from mocnn.documents.preprocessing import Fit

Heat = NDArray[np.uint8]
"""A small square grid, which covers the square that the model takes."""

_OPACITY = 0.5


def heat_of(heatmaps: NDArray[np.float32], answer: int) -> Heat:
    """Returns how far each place favours the answer over the average class.

    `heatmaps` holds each class's logit by place.
    """
    evidence = (heatmaps[answer] - heatmaps.mean(axis=0)).clip(min=0)
    heat: Heat = np.round(255 * evidence / (evidence.max() or 1)).astype(np.uint8)
    return heat


def overlay(image: Image.Image, heat: Heat, fit: Fit | None) -> Image.Image:
    """The image goes grey, so that none of its own colours can pass for heat."""
    side = len(heat)
    across, down = (0 if fit == "stretch" else side * (1 - each / max(image.size)) / 2 for each in image.size)
    unpadded = across, down, side - across, side - down
    spread = Image.fromarray(heat).resize(image.size, Image.Resampling.BICUBIC, unpadded)
    colours = ImageOps.colorize(spread, black="navy", mid="crimson", white="yellow")
    return Image.blend(image.convert("L").convert("RGB"), colours, _OPACITY)
