"""Fits an image file into the square that a model takes."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mocnn.documents.preprocessing import Fit, Preprocessing
from mocnn.images.picture import read_picture, read_picture_as_first_released


def decode(content: bytes, size: int) -> NDArray[np.uint8]:
    """Size × size × RGB: upright, on white if transparent, and fitted whole, with white padding."""
    return preprocess(content, Preprocessing(image_size=size, fit="pad"))


def preprocess(content: bytes, preprocessing: Preprocessing) -> NDArray[np.uint8]:
    """Size × size × RGB, as a model's card says."""
    picture = read_picture(content) if preprocessing.fit else read_picture_as_first_released(content)
    return np.asarray(to_square(picture.rgb(preprocessing.window), preprocessing.image_size, preprocessing.fit))


def to_square(image: Image.Image, size: int, fit: Fit | None) -> Image.Image:
    if fit == "stretch" or image.width == image.height:
        return image.resize((size, size), Image.Resampling.BICUBIC)
    width, height = (max(1, round(side * size / max(image.size))) for side in image.size)
    square = Image.new("RGB", (size, size), "white")
    square.paste(image.resize((width, height), Image.Resampling.BICUBIC), ((size - width) // 2, (size - height) // 2))
    return square
