"""The folder that `mocnn predict --heatmaps` writes."""

import math
import os
from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from PIL.PngImagePlugin import PngInfo

from mocnn.api.errors import InputError
from mocnn.api.text import printable
from mocnn.documents.preprocessing import Preprocessing
from mocnn.images.heatmap import Heat, overlay
from mocnn.images.picture import read_image_file, read_picture

_SIDE = 448
_GAP, _LETTERS = 6, 20
_COLD: Heat = np.zeros((1, 1), np.uint8)
_LONGEST_STEM = 200
"""In bytes. A file's name may have 255."""
_SIGNATURE = "Software", "mocnn predict --heatmaps"


class HeatmapFolder:
    """It gives each image a PNG of its own, and replaces nothing but earlier heat maps."""

    def __init__(self, folder: Path, images: list[Path]) -> None:
        self.files = {image: folder / name for image, name in _names(list(dict.fromkeys(images)))}
        for file in self.files.values():
            if os.path.lexists(file) and not is_heatmap(file):
                raise InputError("OutputExists", f"{file} exists and is not a heat map. Give another --heatmaps.")
        folder.mkdir(parents=True, exist_ok=True)

    def write(self, image: Path, heats: list[Heat], captions: list[str], preprocessing: Preprocessing) -> None:
        """Each class that was found has a panel of its own."""
        photo = read_picture(read_image_file(image)).rgb(preprocessing.window)
        photo = photo.resize([max(1, round(side * _SIDE / max(photo.size))) for side in photo.size])
        panels = [overlay(photo, heat, preprocessing.fit) for heat in heats or [_COLD]]
        text = PngInfo()
        text.add_text(*_SIGNATURE)
        _sheet(panels, captions).save(self.files[image], pnginfo=text, compress_level=1)


def _sheet(panels: list[Image.Image], captions: list[str]) -> Image.Image:
    columns, (across, down) = math.ceil(math.sqrt(len(panels))), (side + _GAP for side in panels[0].size)
    sheet = Image.new("RGB", (across * columns - _GAP, down * math.ceil(len(panels) / columns) - _GAP), "white")
    for at, (panel, caption) in enumerate(zip(panels, captions, strict=True)):
        if caption:
            pen = ImageDraw.Draw(panel)
            pen.text((_GAP, _GAP), printable(caption), "white", font_size=_LETTERS, stroke_width=2, stroke_fill="black")
        sheet.paste(panel, (across * (at % columns), down * (at // columns)))
    return sheet


def is_heatmap(file: Path) -> bool:
    try:
        with Image.open(file, formats=["PNG"]) as image:
            return _SIGNATURE in image.info.items()
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def _names(images: list[Path]) -> Iterator[tuple[Path, str]]:
    """Each is named for its path below the folder that they share: roses/7.jpg gets roses-7.png."""
    paths = [Path(os.path.abspath(image)) for image in images]  # noqa: PTH100 (resolve would follow links)
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    shared, taken = len(list(takewhile(lambda names: len(set(names)) == 1, levels))), set()
    for image, path in zip(images, paths, strict=True):
        words = [*path.parent.parts[max(1, shared) :], path.stem]
        stem = "-".join(words).encode(errors="replace")[-_LONGEST_STEM:].decode(errors="ignore")
        names = (f"{stem}.png" if number == 1 else f"{stem}-{number}.png" for number in count(1))
        name = next(name for name in names if name.casefold() not in taken)
        taken.add(name.casefold())
        yield image, name
