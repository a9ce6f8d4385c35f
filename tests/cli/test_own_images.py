"""From a folder to a prediction, with no cluster."""

import csv
import io
import json

import pytest

from tests.support.pictures import MESSY_CLASSES, digits, encode, messy_files, write_folder

WITHOUT_TORCH = ("-c", "import sys; sys.modules['torch'] = None; from mocnn.cli import main; main()")


def test_from_a_messy_folder_to_a_prediction(shell):
    write_folder(shell.folder / "data", messy_files())
    (shell.folder / "numpy.py").write_text("raise SystemExit('a file of the user was imported')")
    shell.write(
        dataset={"source": "data", "imageSize": 12},
        search={"metric": "balancedAccuracy"},
        training={"maxEpochs": 8, "batchSize": 32},
        models=[{"name": "best"}],
        finalTraining={"epochs": 15, "batchSize": 32},
        trainer={"gpus": 1},
    )
    outcome = shell.run()
    (shell.folder / "numpy.py").unlink()
    assert "Training on" in shell.said
    assert "cut short.png" in shell.said
    assert outcome["phase"] == "Succeeded"
    assert outcome["trained"] == 2
    assert outcome["cached"] == 0
    assert outcome["failed"] == 0
    assert outcome["dataset"].items() >= {"classes": sorted(MESSY_CLASSES), "images": 360, "skipped": 1}.items()
    best, (model,) = outcome["front"][-1], outcome["models"]
    assert best.keys() >= {"id", "architecture", "accuracy", "flops", "parameters", "epochs", "trainSeconds"}
    assert model["architecture"] == best["architecture"]

    assert [member["id"] for member in json.loads(shell.mocnn("front", "out", "--json"))][-1] == best["id"]
    row = list(csv.DictReader(io.StringIO(shell.mocnn("front", "out", "--format", "csv"))))[-1]
    assert float(row["validationAccuracy"]) == best["accuracy"]
    assert int(row["flops"]) == best["flops"]
    assert "balanced accuracy" in shell.mocnn("front", "./out")

    listed = json.loads(shell.mocnn("files", "out", "--json"))
    assert {each["file"].split("/")[1] for each in listed if each["split"] == "test"} == {"Test"}
    assert listed == json.loads(shell.mocnn("inspect", "data", "--files", "--json", python=WITHOUT_TORCH))

    shell.mocnn("fetch", "out", "best", "--output", "got")
    card = json.loads((shell.folder / "got/best/card.json").read_text())
    assert card["testAccuracy"] == model["testAccuracy"]
    assert card["preprocessing"]["imageSize"] == 12
    for where in ("got/best", model["onnx"]):
        answers = json.loads(shell.mocnn("predict", where, "data/My photos/Test", "--json", python=WITHOUT_TORCH))
        right = sum(answer["class"] == answer["image"].split("/")[-2] for answer in answers)
        assert right / 120 == pytest.approx(model["testAccuracy"], abs=1e-9)
    assert right > 60

    printed = shell.mocnn("predict", "got/best", "search.yaml", "data/My photos/Test/007/n° 60.PNG", code=2)
    assert printed.split("\t")[1] == answers[0]["class"]
    assert "search.yaml: not a readable" in shell.said
    shell.mocnn("predict", "search.yaml", "data", code=2)
    shell.mocnn("fetch", "out", "phone", code=2)
    assert "best is Ready" in shell.said
    (shell.folder / "got/best/model.onnx").write_text("mine")
    shell.mocnn("fetch", "out", "--output", "got", code=2)
    assert (shell.folder / "got/best/model.onnx").read_text() == "mine"

    assert "datasets/" in shell.mocnn("prune", "out")
    assert list(shell.folder.glob("out/datasets/*"))
    shell.mocnn("prune", "out", "--yes")
    assert not list(shell.folder.glob("out/datasets/*"))
    assert shell.run() == outcome | {"trained": 0, "cached": 2}


def test_by_default_a_rare_class_is_found(shell):
    counts = {"train": (152, 8), "validation": (14, 10), "test": (14, 10)}
    images, files = (iter(digits(3)), iter(digits(8))), {}
    for split, sizes in counts.items():
        for name, source, size in zip(("good", "faulty"), images, sizes, strict=True):
            files |= {f"{split}/{name}/{n}.png": encode(next(source)) for n in range(size)}
    write_folder(shell.folder / "parts", files)
    shell.write(dataset={"source": "parts"}, training={"maxEpochs": 10, "batchSize": 32}, models=[{"name": "best"}])
    shell.run()
    shell.mocnn("fetch", "out")
    card = json.loads((shell.folder / "best/card.json").read_text())
    assert card["metric"] == "balancedAccuracy"
    assert min(each["recall"] for each in card["perClass"]) >= 0.5
