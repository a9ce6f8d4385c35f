"""Models for a small device: whether they meet their caps, and what int8 gains.

python -m benchmarks.device OUTPUT FOLDER... [--minutes 5]

Each FOLDER holds train/ and test/. Each is searched twice: for two caps, and for one latency in float and in int8. The
 searches are kept in OUTPUT. Run it on a quiet machine, as it times the files.
"""

import argparse
import itertools
import json
import subprocess
import sys
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np
import torch
from PIL import Image

from benchmarks.photos import run_json
from mocnn.documents import cards
from mocnn.images import is_image
from mocnn.library.predictor import Predictor

CAPPED = [{"name": "1ms", "maxLatency": "1ms"}, {"name": "300k-int8", "maxBytes": "300K", "int8": True}]
EQUAL = [{"name": "300us", "maxLatency": "300us"}, {"name": "300us-int8", "maxLatency": "300us", "int8": True}]
"""This cap binds. Within a millisecond, a few minutes can't train the largest network that fits."""
MOCNN = sys.executable, "-m", "mocnn"


def search(folder: Path, output: Path, minutes: int, models: list[dict]) -> None:
    spec = {"dataset": {"source": str(folder.resolve())}, "timeLimit": f"{minutes}m", "models": models}
    manifest = {"apiVersion": "mocnn.io/v1alpha1", "kind": "ArchitectureSearch", "metadata": {"name": "device"}}
    output.mkdir(parents=True, exist_ok=True)
    (path := output / "search.yaml").write_text(json.dumps(manifest | {"spec": spec}))
    run_json(*MOCNN, "run", path, "--output", output / "mocnn", "--json")
    subprocess.run([*MOCNN, "fetch", output / "mocnn", "-o", output, "--force"], stdout=subprocess.DEVNULL, check=True)


def accuracy_if_bilinear(model: Path, test: Path) -> float:
    """With no antialiasing, as OpenCV and phones resize."""
    predictor, right = Predictor(model), []
    for file in (each for each in test.glob("*/*") if is_image(each.name)):
        pixels = torch.from_numpy(np.array(Image.open(file).convert("RGB"))).permute(2, 0, 1)[None]
        square = torch.nn.functional.interpolate(pixels, predictor.preprocessing.image_size, mode="bilinear")
        (found,) = predictor.run([square[0].permute(1, 2, 0).numpy()])
        right.append(predictor.classes[found["probabilities"].argmax()] == file.parent.name)
    return fmean(right)


def measure(model: Path, test: Path) -> dict:
    card, timed = json.loads((model / cards.CARD).read_text()), run_json(*MOCNN, "bench", model, "--json")["files"]
    milliseconds, int8 = {each["file"]: each["milliseconds"] for each in timed}, card["int8"] or {}
    small_frame, large_frame = (each["milliseconds"] for each in timed if each["file"] == cards.RAW_ONNX)
    return {
        "MFLOPs": card["flops"] / 1e6,
        "accuracy": 100 * card["testAccuracy"],
        "if bilinear": 100 * accuracy_if_bilinear(model, test),
        "in int8": int8 and 100 * int8["testAccuracy"],
        "ms": milliseconds[cards.ONNX],
        "ms in int8": milliseconds.get(cards.INT8_ONNX),
        "kB in int8": int8
        and max((model / name).stat().st_size for name in (cards.INT8_ONNX, cards.RAW_INT8_ONNX)) / 1e3,
        "layers in int8": int8 and f"{int8['int8Layers']} of {int8['layers']}",
        "ms more on 1080p than on 480p": large_frame - small_frame,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--minutes", type=int, default=5)
    options, rows = parser.parse_args(), []
    for folder, models in itertools.product(options.folders, (CAPPED, EQUAL)):
        search(folder, output := options.output / folder.name / models[0]["name"], options.minutes, models)
        for name in (each["name"] for each in models):
            rows.append({"photos": folder.name, "model": name} | measure(output / name, folder / "test"))

    for cells in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
        print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else cell or "" for cell in cells), "|")
    int8 = [row for row in rows if row["in int8"]]
    print(f"int8 is {geometric_mean(row['ms'] / row['ms in int8'] for row in int8):.2f} times as fast as float")
    print(f"int8 loses {fmean(row['accuracy'] - row['in int8'] for row in int8):.2f} points")
    print(f"plain bilinear resizing loses {fmean(row['accuracy'] - row['if bilinear'] for row in rows):.2f} points")
    for name, column in (("300us", "accuracy"), ("300us-int8", "in int8")):
        print(f"{name} scores {fmean(row[column] for row in rows if row['model'] == name):.1f}% on average")


if __name__ == "__main__":
    main()
