"""From a file to pixels: the one way, for preparing data and for predicting."""

from mocnn.images.folder import LABELS_FILE, MAX_FILE_BYTES, check_limits, is_clutter, is_image, is_volume, walk
from mocnn.images.picture import UnusableImageError, size_of
from mocnn.images.square import decode, preprocess

__all__ = [
    "LABELS_FILE",
    "MAX_FILE_BYTES",
    "UnusableImageError",
    "check_limits",
    "decode",
    "is_clutter",
    "is_image",
    "is_volume",
    "preprocess",
    "size_of",
    "walk",
]
