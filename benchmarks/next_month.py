"""What a user does after a first model: adds photos and a class, or fixes labels.

python -m benchmarks.next_month retrain FOLDER OUTPUT [--minutes 3] [--first-minutes 15]
python -m benchmarks.next_month labels FOLDER OUTPUT [--minutes 3]

FOLDER holds a folder for each split, and in it one for each class. `retrain` searches it without its last class and
without an eleventh of the other photos, adds those, and runs the same command again. `labels` moves 3% of the photos
to a wrong class, and counts how many of them head the list of labels to fix.
"""

import argparse
import random
import shutil
import time
from pathlib import Path

import mocnn

MODELS = [{"name": "within-5m", "maxFlops": "5M"}, {"name": "within-20m", "maxFlops": "20M"}, {"name": "best"}]
WRONG_SHARE = 0.03


def lay_out(moves: dict[Path, Path], source: Path, target: Path) -> None:
    for old, new in moves.items():
        if not (target / new).exists():
            (target / new).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / old, target / new)


def retrain(files: list[Path], options: argparse.Namespace) -> None:
    photos, last_class = options.output / "photos", max(file.parent.name for file in files)
    others = [file for file in files if file.parent.name != last_class]
    earlier = random.Random(0).sample(others, round(len(others) / 1.1))
    for present, minutes in ((earlier, options.first_minutes), (files, options.minutes)):
        lay_out({file: file for file in present}, options.folder, photos)
        began = time.monotonic()
        run = mocnn.run(photos, options.output / "run", time_limit=f"{minutes}m", models=MODELS)
        print(f"{len(present):,} photos, {time.monotonic() - began:.0f} s", flush=True)
        for name in run.models:
            print(f"  {name}: {run.model(name).evaluate(photos, 'test').accuracy:.1%}", flush=True)


def labels(files: list[Path], options: argparse.Namespace) -> None:
    rng, classes = random.Random(0), {file.parent.name for file in files}
    wrong = {
        file: file.parents[1] / rng.choice(sorted(classes - {file.parent.name})) / file.name
        for file in rng.sample(files, round(WRONG_SHARE * len(files)))
    }
    lay_out({file: file for file in files} | wrong, options.folder, photos := options.output / "photos")
    run = mocnn.run(photos, options.output / "run", time_limit=f"{options.minutes}m", models=MODELS)
    found = {Path(each.file) for each in run.labels_to_fix()[: len(wrong)]} & set(wrong.values())
    print(f"The first {len(wrong)} of the list hold {len(found)} wrong labels: {len(found) / len(wrong):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["retrain", "labels"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--minutes", type=int, default=3)
    parser.add_argument("--first-minutes", type=int, default=15)
    options = parser.parse_args()
    files = sorted(file.relative_to(options.folder) for file in options.folder.glob("*/*/*.*"))
    {"retrain": retrain, "labels": labels}[options.task](files, options)


if __name__ == "__main__":
    main()
