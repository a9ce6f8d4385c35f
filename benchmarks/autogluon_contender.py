"""AutoGluon MultiModal on a folder of photos. It runs in a venv of its own: FOLDER OUTPUT SECONDS."""

import json
import sys
from pathlib import Path

import pandas as pd
from autogluon.multimodal import MultiModalPredictor


def table(*folders: Path) -> pd.DataFrame:
    files = [file for folder in folders for file in sorted(folder.resolve().glob("*/*"))]
    return pd.DataFrame({"image": [str(file) for file in files], "label": [file.parent.name for file in files]})


if __name__ == "__main__":
    folder, output, seconds = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
    predictor = MultiModalPredictor(label="label", path=str(output), presets="medium_quality")
    predictor.fit(table(folder / "train", folder / "validation"), time_limit=seconds)
    accuracy = predictor.evaluate(table(folder / "test"), metrics=["accuracy"])["accuracy"]
    (output / "score.json").write_text(json.dumps({"testAccuracy": accuracy}))
