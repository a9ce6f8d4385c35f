"""Times `predict` against a plain loop of Pillow and ONNX Runtime, each in a process of its own, start-up included.

python -m benchmarks.predict --photos FOLDER... --models FETCHED_FOLDER... [--count N] [--enlarge SIDE] [--rounds N]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
from PIL import Image

# Each prints a line for each photo, which begins with its path and its class.
PLAIN = """
import json, sys, pathlib, numpy as np, onnxruntime
from PIL import Image
runtime = onnxruntime.InferenceSession(sys.argv[1] + "/model.onnx", providers=["CPUExecutionProvider"])
classes, side = json.loads(runtime.get_modelmeta().custom_metadata_map["classes"]), runtime.get_inputs()[0].shape[-1]
for file in sorted(pathlib.Path(sys.argv[2]).iterdir()):
    pixels = np.asarray(Image.open(file).convert("RGB").resize((side, side)))
    (logits,) = runtime.run(None, {"images": pixels.transpose(2, 0, 1)[None].astype(np.float32) / 255})
    print(f"{file}\\t{classes[logits.argmax()]}")
"""
LIBRARY = """
import sys, pathlib, mocnn
files = sorted(pathlib.Path(sys.argv[2]).iterdir())
for file, answer in zip(files, mocnn.load(sys.argv[1]).predict(files)):
    print(f"{file}\\t{answer.label}")
"""
WAYS = {"plain loop": ["-c", PLAIN], "Python": ["-c", LIBRARY], "command": ["-m", "mocnn", "predict"]}
_ENLARGED = 20
_GRAIN = 4


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    labels: list[str]


def gather(folders: list[Path], count: int, side: int | None, into: Path) -> None:
    """Links to so many photos, spread evenly over the folders' JPEGs, which repeat if they are too few."""
    files = sorted(file.resolve() for folder in folders for file in folder.rglob("*.jpg"))
    files = files[:: max(1, len(files) // (_ENLARGED if side else count))]
    if side:
        files = [enlarged(file, side, into.parent / f"{number}.jpg") for number, file in enumerate(files)]
    into.mkdir()
    for number, file in enumerate(islice(cycle(files), count)):
        (into / f"{number:07}.jpg").symlink_to(file)


def enlarged(file: Path, side: int, to: Path) -> Path:
    """With a camera's grain, without which the file would be far smaller than a camera's, and quicker to decode."""
    photo = Image.open(file).convert("RGB")
    pixels = np.asarray(photo.resize([each * side // max(photo.size) for each in photo.size]))
    grain = _GRAIN * np.random.default_rng(0).standard_normal((*pixels.shape[:2], 1), np.float32)
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(to, quality=92)
    return to


def measure(way: list[str], model: Path, photos: Path) -> Timing:
    with tempfile.TemporaryFile("w+") as output:
        before, began = os.times(), time.monotonic()
        subprocess.run([sys.executable, *way, model, photos], stdout=output, stderr=subprocess.DEVNULL, check=True)
        seconds, after = time.monotonic() - began, os.times()
        cpu_seconds = after.children_user + after.children_system - before.children_user - before.children_system
        output.seek(0)
        return Timing(seconds, cpu_seconds, [line.rstrip("\n").split("\t")[1] for line in output])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, nargs="+", required=True)
    parser.add_argument("--models", type=Path, nargs="+", required=True, help="They must stretch their images.")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--enlarge", type=int, metavar="SIDE", help="The long side of a camera's photo, such as 4032.")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    print("| model | way | seconds | CPU seconds | times as fast | same class |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        gather(given.photos, given.count, given.enlarge, photos := Path(scratch, "photos"))
        for file in photos.iterdir():
            file.read_bytes()  # or the first way would wait for the disk
        for model in given.models:
            # They take turns, so that a busy spell hits all alike.
            rounds = [[measure(way, model, photos) for way in WAYS.values()] for _ in range(given.rounds)]
            for at, name in enumerate(WAYS):
                seconds = median(each[at].seconds for each in rounds)
                cpu_seconds = median(each[at].cpu_seconds for each in rounds)
                ratio = median(each[0].seconds / each[at].seconds for each in rounds)
                same = np.mean(np.array(rounds[0][at].labels) == rounds[0][0].labels)
                print(
                    f"| {model} | {name} | {seconds:.1f} | {cpu_seconds:.1f} | {ratio:.2f} | {same:.1%} |", flush=True
                )


if __name__ == "__main__":
    main()
