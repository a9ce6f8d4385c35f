"""Keeps the labels of a fifth of a set's training photos: python -m benchmarks.fewer_labels FOLDER OUTPUT

OUTPUT/labelled gets that fifth, with the whole of validation/ and test/. OUTPUT/unlabelled gets the rest.
"""

import shutil
import sys
from pathlib import Path


def main(folder: Path, output: Path) -> None:
    shutil.copytree(folder, output / "labelled")
    (output / "unlabelled").mkdir()
    for number, file in enumerate(sorted(output.glob("labelled/train/*/*"))):
        if number % 5:
            file.rename(output / "unlabelled" / file.name)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
