"""Makes multi-label photos by tiling one to four photos of a dataset that has a folder for each class.

python -m benchmarks.tiled CLOTHING OUT [--seed 0]

CLOTHING holds train/, validation/ and test/. Each split gets as many pictures as it has photos, made of its own alone.
"""

import argparse
import csv
import json
import random
from pathlib import Path

from PIL import Image, ImageOps

from mocnn.documents.dataset import SPLITS
from mocnn.images import is_image

SIDE, MOST_TILES = 320, 4


def tile(photos: list[Path], rng: random.Random) -> Image.Image:
    """Each photo takes a quarter, so that its size says nothing of how many there are."""
    picture, half = Image.new("RGB", (SIDE, SIDE), "white"), SIDE // 2
    for path, place in zip(photos, rng.sample(range(MOST_TILES), len(photos)), strict=True):
        with Image.open(path) as photo:
            photo.draft("RGB", (half, half))
            square = ImageOps.fit(ImageOps.exif_transpose(photo).convert("RGB"), (half, half))
        picture.paste(square, (half * (place % 2), half * (place // 2)))
    return picture


def make(source: Path, output: Path, seed: int) -> None:
    rows = [("image", "labels")]
    for split in SPLITS:
        rng = random.Random(f"{seed} {split}")
        photos = sorted(path for path in (source / split).glob("*/*") if is_image(path.name))
        (output / split).mkdir(parents=True, exist_ok=True)
        # Every photo leads one picture, so none goes unused.
        for number, first in enumerate(rng.sample(photos, len(photos))):
            chosen, name = [first, *rng.sample(photos, rng.randrange(MOST_TILES))], f"{split}/{number:05}.jpg"
            tile(chosen, rng).save(output / name, quality=90)
            rows.append((name, json.dumps(sorted({path.parent.name for path in chosen}))))
    with (output / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    make(arguments.source, arguments.output, arguments.seed)


if __name__ == "__main__":
    main()
