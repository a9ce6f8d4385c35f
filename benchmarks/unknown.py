"""How well a 20M-FLOPs model tells other things from its own test images, beside its plain top probability.

python -m benchmarks.unknown OUTPUT FOLDER... [--leave-out-of grocery] [--minutes 3]

OUTPUT and FOLDER are those of benchmarks.photos. Each model is shown blank frames and the other sets' test images.
Then a search is run on one set without ten of its classes, and its model is shown those. That search is kept in OUTPUT.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import onnxruntime
from sklearn.metrics import roc_auc_score

from mocnn.documents.cards import KNOWN_ONNX
from mocnn.images import is_image
from mocnn.images.picture import read_picture

MODEL = "within-20m"
BACKBONES = ["mobilenetv3_small_100.lamb_in1k", "mobilenetv3_large_100.ra_in1k"]
LEFT_OUT = 10


def mocnn(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "mocnn", *map(str, arguments)], stdout=subprocess.DEVNULL, check=True)


def open_model(run: Path) -> onnxruntime.InferenceSession:
    with tempfile.TemporaryDirectory() as folder:
        mocnn("fetch", run, MODEL, "--output", folder)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession((Path(folder) / MODEL / KNOWN_ONNX).read_bytes(), options)


def photos(folders: Iterable[Path]) -> Iterator[np.ndarray]:
    for file in sorted(file for folder in folders for file in folder.rglob("*") if is_image(file.name)):
        yield np.asarray(read_picture(file.read_bytes()).rgb(None))


def frames(noise: float) -> Iterator[np.ndarray]:
    """Black, white, grey and 24 colours. Noise is in grey levels, as from a camera whose lens is covered."""
    rng = np.random.default_rng(0)
    for colour in itertools.product((0, 128, 255), repeat=3):
        yield (colour + rng.normal(0, noise, (480, 640, 3))).round().clip(0, 255).astype(np.uint8)


def scores(model: onnxruntime.InferenceSession, images: Iterable[np.ndarray]) -> np.ndarray:
    """A row for each image: whether it is known, its strangeness, and its doubt by the top probability."""
    found = (model.run(["known", "strangeness", "probabilities"], {"frames": image[None]}) for image in images)
    return np.array(
        [(known[0], strangeness[0], 1 - probabilities.max()) for known, strangeness, probabilities in found]
    )


def print_row(name: str, shown: str, run: Path, own_folders: list[Path], other_folders: list[Path]) -> None:
    model = open_model(run)
    own, others = scores(model, photos(own_folders)), scores(model, photos(other_folders))
    both = np.concatenate([own, others])
    aurocs = (f"{roc_auc_score(np.arange(len(both)) >= len(own), both[:, column]):.3f}" for column in (1, 2))
    shares = f"{own[:, 0].mean():.1%} of {len(own):,}", f"{1 - others[:, 0].mean():.1%} of {len(others):,}"
    known_frames = (scores(model, frames(noise))[:, 0] for noise in (0, 4))
    refused = (f"{(each == 0).sum()} of {len(each)}" for each in known_frames)
    print("|", " | ".join([name, shown, *aurocs, *shares, *refused]), "|", flush=True)


def search_without(folder: Path, classes: list[str], output: Path, minutes: int) -> Path:
    spec = {
        "dataset": {"source": str(folder.resolve()), "excludeLabels": classes},
        "space": {"backbones": BACKBONES},
        "timeLimit": f"{minutes}m",
        "models": [{"name": MODEL, "maxFlops": "20M"}],
    }
    manifest = {"apiVersion": "mocnn.io/v1alpha1", "kind": "ArchitectureSearch", "metadata": {"name": "fewer"}}
    output.mkdir(parents=True, exist_ok=True)
    (path := output / "search.yaml").write_text(json.dumps(manifest | {"spec": spec}))
    mocnn("run", path, "--output", output / "mocnn")
    return output / "mocnn"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--leave-out-of", default="grocery", help="The name of a FOLDER.")
    parser.add_argument("--minutes", type=int, default=3, help="For the search without those classes.")
    options = parser.parse_args()
    if len(options.folders) < 2:
        parser.error("Give two folders or more.")

    rows = []
    for folder in options.folders:
        others = [each / "test" for each in options.folders if each != folder]
        rows.append((folder.name, "the other sets", options.output / folder.name / "mocnn", [folder / "test"], others))
    for folder in (each for each in options.folders if each.name == options.leave_out_of):
        classes = sorted(each.name for each in (folder / "test").iterdir() if each.is_dir())
        left_out = sorted(np.random.default_rng(0).choice(classes, LEFT_OUT, replace=False).tolist())
        run = search_without(folder, left_out, options.output / f"{folder.name}-fewer", options.minutes)
        own, others = ([folder / "test" / name for name in names] for names in (set(classes) - set(left_out), left_out))
        rows.append((f"{folder.name}, less {LEFT_OUT} classes", "those classes", run, own, others))

    columns = "own test images passed | others refused | blank frames refused | noisy blank frames refused"
    print(f"| model of | shown | AUROC | of the top probability | {columns} |\n" + "|---" * 8 + "|")
    for row in rows:
        print_row(*row)


if __name__ == "__main__":
    main()
