"""Small versions of images, and the test of whether two show one picture."""

import math
from array import array
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.fft import dct
from scipy.ndimage import gaussian_filter

from mocnn.datasets.scratch import Squares

THUMBNAIL_SIZE = 16
_CHUNK = 1024

# Differences are shares of an image's contrast: the deviation of its grey levels, plus a floor for plain images.
_CONTRAST_FLOOR = 8
_ALWAYS_ALLOWED = 0.012
_ALLOWED_IF_RESIZED = 0.07
_ALLOWED_AT_MOST = 0.1
_PEAK_TO_TYPICAL = 4
_UNAVERAGED = 0.2  # the share of compression's error that is common to a plain area, and survives any shrinking

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_WAVES = dct(np.eye(THUMBNAIL_SIZE, dtype=np.float32), axis=0, norm="ortho")[:4] / np.float32(THUMBNAIL_SIZE**0.5)

Floats = NDArray[np.float32]
Rows = NDArray[np.int64]


class Thumbnail(NamedTuple):
    """One image, stretched to a small square."""

    pixels: bytes
    area: int
    """Of the image. Two that differ in it may have been resized."""
    error: float
    """In grey levels: what lossy compression may have changed."""
    taken: float
    """When, in seconds, or NaN if the file doesn't say."""

    @classmethod
    def of(cls, image: Image.Image, compression_error: float, taken: float) -> "Thumbnail":
        small = image.resize((THUMBNAIL_SIZE, THUMBNAIL_SIZE), Image.Resampling.BICUBIC)
        area = image.width * image.height
        surviving = min(1, THUMBNAIL_SIZE / math.sqrt(area) + _UNAVERAGED)
        return cls(small.tobytes(), area, compression_error * surviving, taken)


class Thumbnails:
    """Those of a dataset, by row. Their pixels are in a scratch file."""

    def __init__(self, squares: Squares) -> None:
        self._squares, self._areas, self._errors = squares, array("q"), array("f")
        self.times = array("d")

    def append(self, thumbnail: Thumbnail) -> None:
        self._squares.write(len(self._areas), thumbnail.pixels)
        self._areas.append(thumbnail.area)
        self._errors.append(thumbnail.error)
        self.times.append(thumbnail.taken)

    def signatures(self, rows: Rows) -> Floats:
        """The strengths of the slowest waves. Mirroring changes only their signs, and turning swaps them in pairs."""
        return np.concatenate([self._signatures(some) for some in np.array_split(rows, len(rows) // _CHUNK + 1)])

    def _signatures(self, rows: Rows) -> Floats:
        grey = self._load(rows) @ _LUMA
        waves = np.abs(_WAVES @ grey @ _WAVES.T) / _contrast(grey)[:, None, None]
        swapped = waves.transpose(0, 2, 1)
        above_diagonal = np.triu(np.ones(waves.shape[1:], bool))
        ordered: NDArray[np.float32] = np.where(above_diagonal, np.maximum(waves, swapped), np.minimum(waves, swapped))
        return ordered.reshape(-1, len(_WAVES) ** 2)[:, 1:]  # without the mean, which dwarfs the rest in a plain image

    def difference(self, first: Rows, second: Rows) -> Floats:
        """For each pair, in the best of the eight orientations."""
        ours, theirs = self._load(first), self._load(second)
        our_grey, their_grey = ours @ _LUMA, theirs @ _LUMA
        our_colour, their_colour = _quarters(ours), _quarters(theirs)  # coarsely, as JPEG blurs colour
        # Resizing blurs, so the part of a difference that a blur explains is forgiven.
        blur = _blur_direction(our_grey) * self._resized(first, second)[:, None, None]
        best = np.full(len(first), np.inf, np.float32)
        for mirror in (1, -1):
            for turns in range(4):
                grey = our_grey - np.rot90(their_grey[:, ::mirror], turns, axes=(1, 2))
                grey = np.abs(grey - blur * (grey * blur).sum(axis=(1, 2), keepdims=True))
                colour = np.abs(our_colour - np.rot90(their_colour[:, ::mirror], turns, axes=(1, 2)))
                typical = np.sqrt(np.square(grey).mean(axis=(1, 2)))
                peak = np.maximum(grey.max(axis=(1, 2)), colour.max(axis=(1, 2, 3)))
                best = np.minimum(best, np.maximum(typical, peak / _PEAK_TO_TYPICAL))
        share: Floats = best / _contrast(our_grey)
        return share

    def allowance(self, first: Rows, second: Rows) -> Floats:
        """The difference that saving again or resizing would explain. Two shots differ by more: their own noise."""
        errors = np.asarray(self._errors)
        resizing = np.where(self._resized(first, second), _ALLOWED_IF_RESIZED, _ALWAYS_ALLOWED)
        compression = np.hypot(errors[first], errors[second]) / _contrast(self._load(first) @ _LUMA)
        allowed: Floats = np.minimum(resizing + compression, _ALLOWED_AT_MOST)
        return allowed

    def _resized(self, first: Rows, second: Rows) -> NDArray[np.bool_]:
        areas = np.asarray(self._areas)
        resized: NDArray[np.bool_] = areas[first] != areas[second]
        return resized

    def pixels(self, rows: Rows) -> NDArray[np.uint8]:
        return np.frombuffer(self._squares.read(rows.tolist()), np.uint8).reshape(-1, THUMBNAIL_SIZE, THUMBNAIL_SIZE, 3)

    def _load(self, rows: Rows) -> Floats:
        return self.pixels(rows).astype(np.float32)


def _contrast(grey: Floats) -> Floats:
    contrast: Floats = grey.std(axis=(1, 2)) + _CONTRAST_FLOOR
    return contrast


def _blur_direction(grey: Floats) -> Floats:
    """The change that a slight blur makes, at a length of 1."""
    change = gaussian_filter(grey, 1, axes=(1, 2)) - grey
    direction: Floats = change / (np.linalg.norm(change, axis=(1, 2), keepdims=True) + 1e-6)
    return direction


def _quarters(images: Floats) -> Floats:
    half = THUMBNAIL_SIZE // 2
    means: Floats = images.reshape(-1, 2, half, 2, half, 3).mean(axis=(2, 4))
    return means
