"""Reads an image file into an upright picture, at the depth that the file has."""

import io
import math
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from mocnn.documents.preprocessing import Window
from mocnn.images.folder import MAX_FILE_BYTES

MAX_PIXELS = 250_000_000
# Named, so that no file can reach a decoder that runs another program, as EPS's does.
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "HEIF", "PPM")
# A JPEG decodes several times faster at a fraction of its size. This is the largest imageSize.
_ENOUGH_PIXELS = (512, 512)
_WHITE_16_BIT = 65535
_NEARLY_WHITE = 250
_WHITE_IS_ZERO = 0
_SEPARATE_PLANES = 2
_SIXTEEN_BITS = re.compile(";16[BLN]")  # in the name of a pixel layout: big-endian, little-endian or native
_USUAL_COMPRESSION_ERROR = 4
_GREY_AND_ALPHA = "LA;16B"
_GREY_STEPS: dict[object, int] = {"L;2": 85, "L;4": 17}

Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2  # Pillow warns at this number, and refuses at twice it
warnings.filterwarnings("ignore", module=r"PIL\.")
register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


class UnusableImageError(Exception):
    """It says what is wrong with the file, in words that can follow its name."""


@dataclass
class Picture:
    """A picture is an upright image: 8-bit RGB, or the values of a deeper one, which are yet to be scaled."""

    pixels: Image.Image | NDArray[np.float32]
    white: float = 255
    has_more_pages: bool = False
    is_blank: bool = False
    """Nothing shows once it is laid on white."""
    compression_error: float = 0
    """In grey levels: how far a lossy format may have moved a pixel's slower changes."""
    taken: float = math.nan
    """When its EXIF tags say that it was taken, in seconds."""

    @cached_property
    def needs_more_bits(self) -> bool:
        """An 8-bit image that was saved in 16 does not."""
        if isinstance(self.pixels, Image.Image):
            return False
        is_in_range = self.white == _WHITE_16_BIT and self.pixels.min() >= 0 and self.pixels.max() <= self.white
        return not is_in_range or bool(np.any(self.pixels % (_WHITE_16_BIT // 255)))

    def rgb(self, window: Window | None = None) -> Image.Image:
        if isinstance(self.pixels, Image.Image):
            return self.pixels
        if window is None and not (self.pixels.min() >= 0 and self.pixels.max() <= self.white):
            raise UnusableImageError(f"its values lie outside 0..{self.white:g}, so its white is unknown")
        low, high = window or (0, self.white)
        levels = np.nan_to_num((self.pixels - low) * (255 / (high - low))).clip(0, 255)
        return Image.fromarray(levels.round().astype(np.uint8)).convert("RGB")


def read_image_file(path: str | os.PathLike[str]) -> bytes:
    with io.FileIO(os.fspath(path)) as file:
        if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
            raise UnusableImageError(f"over the limit of {MAX_FILE_BYTES >> 20} MiB")
        return file.readall()


def size_of(content: bytes) -> tuple[int, int]:
    """Returns the short side and the long one, without decoding."""
    with _opened(content) as image:
        return min(image.size), max(image.size)


def read_picture(content: bytes) -> Picture:
    with _opened(content) as image:
        # The further images in a phone's JPEG or HEIC are previews and depth maps.
        has_more_pages = image.format not in ("MPO", "HEIF") and getattr(image, "is_animated", False)
        tags = dict(getattr(image, "tag_v2", {}))
        if _has_deep_planes(tags):  # Pillow garbles them
            raise UnusableImageError("a TIFF of 16-bit colours in separate planes; save it with them interleaved")
        is_deep_colour = _is_deep_colour(image)
        if image.format == "PNG" and "transparency" in image.info and image.tile[0].args in _GREY_STEPS:
            image.info["transparency"] *= _GREY_STEPS[image.tile[0].args]  # Pillow scales the pixels, but not this
        image.draft(None, _ENOUGH_PIXELS)
        ImageOps.exif_transpose(image, in_place=True)
        taken = _time_taken(image)
        upright = image.convert("RGB") if _has_idle_fourth_band(image, tags) else image
        if is_deep_colour and upright.mode == "RGB":
            values = np.asarray(upright, np.float32) * 256 + _low_bytes(content)
            values[(values == image.info.get("transparency", -1)).all(axis=2)] = _WHITE_16_BIT
            return Picture(values, _WHITE_16_BIT, has_more_pages, taken=taken)
        picture = _picture(upright)
        if _is_deep_grey(image) and "transparency" in image.info:
            is_hole = np.asarray(image) == image.info["transparency"]
            picture.pixels = np.where(is_hole, np.float32(picture.white), np.asarray(picture.pixels))
        picture.has_more_pages, picture.compression_error = has_more_pages, _compression_error(image)
        picture.taken = taken
        # Pillow inverts such a TIFF only up to 8 bits.
        if tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO and _is_deep_grey(image):
            picture.pixels = picture.white - np.asarray(picture.pixels)
        return picture


def read_picture_as_first_released(content: bytes) -> Picture:
    """Reads it as release 0.1.0 did, for the models and searches that it made."""
    with _opened(content) as image:
        return upright_picture(image)


def upright_picture(image: Image.Image) -> Picture:
    return _picture(ImageOps.exif_transpose(image))


def _picture(image: Image.Image) -> Picture:
    if _is_deep_grey(image):
        return Picture(np.asarray(image, np.float32), 1 if image.mode == "F" else _WHITE_16_BIT)
    if not image.has_transparency_data:
        return Picture(image if image.mode == "RGB" else image.convert("RGB"))  # convert always copies
    layer = image.convert("RGBA")
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), layer).convert("RGB")
    is_blank = np.min(layer.getchannel("A").getextrema()) < 255 and np.min(on_white.getextrema()) >= _NEARLY_WHITE
    return Picture(on_white, is_blank=bool(is_blank))


def _time_taken(image: Image.Image) -> float:
    with suppress(KeyError, TypeError, ValueError):
        text = image.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
        return datetime.strptime(text, "%Y:%m:%d %H:%M:%S").replace(tzinfo=UTC).timestamp()
    return math.nan


def _compression_error(image: Image.Image) -> float:
    if tables := getattr(image, "quantization", None):
        steps = min(tables.items())[1]  # a JPEG's, for brightness: 8 × 8, from the slowest wave
        return float(sum(steps[:3] + steps[8:11] + steps[16:19]) / 9 / math.sqrt(12))
    return _USUAL_COMPRESSION_ERROR if image.format in ("WEBP", "AVIF", "HEIF", "GIF") else 0


def _is_deep_grey(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _has_idle_fourth_band(image: Image.Image, tags: dict[int, object]) -> bool:
    """Returns whether the fourth band is no transparency: it is opaque throughout, or is infrared or the like."""
    if image.mode != "RGBA":
        return False
    if image.format == "TIFF" and ExifTags.Base.ExtraSamples not in tags:
        return True
    *colours, (least_opaque, most_opaque) = np.array(image.getextrema())
    is_drawn_in_alpha = all(low == high for low, high in colours)
    return bool(least_opaque == 255 or (most_opaque < 255 and not is_drawn_in_alpha))


def _has_deep_planes(tags: dict[int, Any]) -> bool:
    bits = tags.get(ExifTags.Base.BitsPerSample, ())
    return tags.get(ExifTags.Base.PlanarConfiguration) == _SEPARATE_PLANES and len(bits) > 1 and bits[0] > 8


def _is_deep_colour(image: ImageFile.ImageFile) -> bool:
    return image.mode in ("RGB", "RGBA") and any(_SIXTEEN_BITS.search(str(tile.args)) for tile in image.tile)


def _low_bytes(content: bytes) -> NDArray[np.uint8]:
    """Of 16-bit colour, Pillow keeps each high byte. Told the opposite byte order, it keeps each low one."""

    def swapped(raw_mode: str) -> str:
        return _SIXTEEN_BITS.sub(lambda order: ";16L" if order[0] == ";16B" else ";16B", raw_mode)

    with _opened(content) as image:
        if image.tile[0].args == _GREY_AND_ALPHA:  # it has no such twin, but read as four bands its second is the one
            image.tile[0] = image.tile[0]._replace(args="RGBA")
            ImageOps.exif_transpose(image, in_place=True)
            return np.asarray(image.getchannel(1).convert("RGB"))
        for number, tile in enumerate(image.tile):
            args = (swapped(tile.args[0]), *tile.args[1:]) if isinstance(tile.args, tuple) else swapped(str(tile.args))
            image.tile[number] = tile._replace(args=args)
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(image.convert("RGB"))


@contextmanager
def _opened(content: bytes) -> Iterator[ImageFile.ImageFile]:
    try:
        with Image.open(io.BytesIO(content), formats=FORMATS) as image:
            yield image
    except UnidentifiedImageError:
        raise UnusableImageError(f"not a readable {', '.join(FORMATS[:-1])} or {FORMATS[-1]} image") from None
    except Image.DecompressionBombError:
        raise UnusableImageError(f"over the limit of {MAX_PIXELS:,} pixels") from None
    except (UnusableImageError, MemoryError):
        raise
    except Exception as error:  # a damaged file can raise nearly anything inside a decoder
        raise UnusableImageError(f"damaged ({error})") from None
