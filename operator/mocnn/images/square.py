"""Fits an image file into the square that a model takes."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mocnn.api.errors import InputError
from mocnn.documents.cards import Card
from mocnn.documents.preprocessing import Fit, Preprocessing
from mocnn.images.picture import Picture, read_picture, read_picture_as_first_released, upright_picture


def decode(content: bytes, model: Card | int) -> NDArray[np.uint8]:
    """Returns the square that the model of this card takes.

    Given only a side, it fits the whole image and pads with white.
    """
    preprocessing = Preprocessing(image_size=model, fit="pad") if isinstance(model, int) else model.preprocessing
    if not isinstance(preprocessing, Preprocessing):
        raise InputError("InvalidModel", "This model segments volumes, and takes no image.")
    return preprocess(content, preprocessing)


def preprocess(image: bytes | Image.Image | Picture, preprocessing: Preprocessing) -> NDArray[np.uint8]:
    """Returns size × size × RGB, as a model's card says."""
    if isinstance(image, Picture):
        picture = image
    elif isinstance(image, Image.Image):
        picture = upright_picture(image)
    else:
        picture = read_picture(image) if preprocessing.fit else read_picture_as_first_released(image)
    return np.asarray(to_square(picture.rgb(preprocessing.window), preprocessing.image_size, preprocessing.fit))


def to_square(image: Image.Image, size: int, fit: Fit | None) -> Image.Image:
    if fit == "stretch" or image.width == image.height:
        return image.resize((size, size), Image.Resampling.BICUBIC)
    width, height = (max(1, round(side * size / max(image.size))) for side in image.size)
    square = Image.new("RGB", (size, size), "white")
    square.paste(image.resize((width, height), Image.Resampling.BICUBIC), ((size - width) // 2, (size - height) // 2))
    return square


def as_images(squares: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Turns N×S×S×3 bytes into what model.onnx takes: N×3×S×S, in 0..1."""
    return squares.transpose(0, 3, 1, 2).astype(np.float32, order="C") / np.float32(255)
