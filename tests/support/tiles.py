"""Multi-label images for tests: up to three handwritten digits, each in a quarter of the picture."""

import csv
import io
import json

import numpy as np
from PIL import Image

from tests.support.pictures import digits, encode, write_folder

CLASSES = ("a", "b", "c", "d")


def tiled(count, seed=0):
    """Returns each image's file, and its labels. The nth class is the digit n."""
    rng, files, labels = np.random.default_rng(seed), {}, {}
    for index in range(count):
        image, values = Image.new("L", (16, 16)), rng.permutation(4)[: rng.integers(1, 4)].tolist()
        for value, place in zip(values, rng.permutation(4).tolist(), strict=False):
            image.paste(digits(value)[rng.integers(170)], (8 * (place % 2), 8 * (place // 2)))
        name = f"{index:04}.png"
        files[name], labels[name] = encode(image), sorted(CLASSES[value] for value in values)
    return files, labels


def write_tiles(folder, files, labels):
    table = io.StringIO()
    csv.writer(table).writerows([("image", "labels"), *((name, json.dumps(each)) for name, each in labels.items())])
    return write_folder(folder, files | {"labels.csv": table.getvalue().encode()})
