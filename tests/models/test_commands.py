import csv
import io
import json
import shutil
import subprocess
import sys

import pytest
from sklearn.metrics import balanced_accuracy_score

from mocnn.cli import main
from mocnn.cli.spreadsheet import as_text
from tests.support.models import CLASSES, MISLABELLED_TEST, mocnn, photo
from tests.support.pictures import write_folder, write_zip
from tests.support.specs import ROOT

WITHOUT_TORCH = "import sys; from mocnn.cli import main; main(standalone_mode=False); assert 'torch' not in sys.modules"


def test_evaluate_gives_the_cards_figures_without_torch(trained):
    command = [sys.executable, "-c", WITHOUT_TORCH, "evaluate", trained.folder, trained.source / "test", "--json"]
    found, card = json.loads(subprocess.check_output(command)), trained.card
    assert found["accuracy"] == card.test_accuracy
    assert found["images"] == 251
    assert found["perClass"] == [each.plain() for each in card.per_class]
    assert found["interval"] == pytest.approx(card.test_interval)
    truth, answers, counts = zip(*card.confusion, strict=True)
    assert found["balancedAccuracy"] == pytest.approx(balanced_accuracy_score(truth, answers, sample_weight=counts))
    assert MISLABELLED_TEST in [f"test/{each['image']}" for each in found["mistakes"]]


def test_evaluate_leaves_out_the_images_that_the_model_has_seen(trained):
    result = mocnn("evaluate", trained.folder, trained.source)
    assert "Images: 251\n" in result.stdout
    assert "604 images were left out, as the model has seen them" in result.stderr


def test_evaluate_finds_the_split_that_mocnn_made(trained):
    found = json.loads(mocnn("evaluate", trained.folder, trained.source, "--split", "validation", "--json").stdout)
    assert found["images"] == sum(trained.dataset.counts["validation"])


def test_evaluate_refuses_a_source_whose_images_the_model_has_all_seen(trained):
    assert "no image to score" in mocnn("evaluate", trained.folder, trained.source / "train", code=2).stderr


def test_evaluate_matches_classes_by_name_and_lists_what_it_skips(trained, tmp_path):
    files = {f"four/{index}.png": photo(4, index) for index in range(130, 133)} | {
        "2/a.png": photo(2, 0),
        "2/b.png": b"?",
    }
    found = json.loads(mocnn("evaluate", trained.folder, write_zip(tmp_path / "new.zip", files), "--json").stdout)
    assert found["accuracy"] == 1
    assert found["balancedAccuracy"] == 1
    assert found["images"] == 4
    assert [line.split(":")[0] for line in found["skipped"]] == ["2/b.png"]


def test_evaluate_refuses_classes_that_the_model_does_not_know(trained, tmp_path):
    write_folder(tmp_path, {"four/a.png": photo(4, 0), "five/a.png": photo(5, 0)})
    assert "doesn't know these classes: five." in mocnn("evaluate", trained.folder, tmp_path, code=2).stderr


@pytest.mark.parametrize("source", ["", "nowhere", "pvc://claim/photos"])
def test_evaluate_refuses_a_source_that_it_cannot_read(trained, source):
    assert mocnn("evaluate", trained.folder, source, code=2).stderr.startswith("Error: ")


def test_a_model_of_the_first_release_is_fetched_and_evaluated(tmp_path):
    store = shutil.copytree(ROOT / "tests/formats/1/store", tmp_path / "store")
    (store / "last-run").write_text("8f8aec54b6b7-1")
    mocnn("fetch", store, "--output", tmp_path / "got")
    folder = min((tmp_path / "got").iterdir())
    assert {file.name for file in folder.iterdir()} == {"card.json", "model.onnx", "model.safetensors", "README.md"}
    source = write_folder(tmp_path / "digits", {f"{value}/a.png": photo(value, 0) for value in range(10)})
    answers = json.loads(mocnn("predict", folder, source, "--json").stdout)
    right = sum(each["class"] == str(value) for value, each in enumerate(answers))
    assert json.loads(mocnn("evaluate", folder, source, "--json").stdout)["accuracy"] == right / 10
    assert "no test split" in mocnn("evaluate", folder, source, "--split", "test", code=2).stderr

    (folder / "model.onnx").write_text("an earlier model")
    (folder / "model-int8.onnx").write_text("its int8 file")
    mocnn("fetch", store, "--output", tmp_path / "got", "--force")
    assert not (folder / "model-int8.onnx").exists()


def test_predict_ranks_classes_in_a_table(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(write_folder(tmp_path, {"@home.png": photo(0, 0), "b.png": photo(3, 0)}))
    first, second = csv.DictReader(io.StringIO(mocnn("predict", trained.folder, ".", "--csv", "--top-k", 9).stdout))
    assert first["image"] == "'@home.png"
    assert first["class"] == "'=1+1"
    assert second["class"] == CLASSES[3]
    probabilities = [float(cell) for column, cell in first.items() if column.startswith("probability")]
    assert len(probabilities) == 5
    assert sum(probabilities) == pytest.approx(1, abs=1e-3)
    assert probabilities == sorted(probabilities, reverse=True)
    assert len(mocnn("predict", trained.folder, "b.png", "--top-k", 2).stdout.split("\t")) == 5


def test_predict_counts_the_files_that_have_no_image_extension(trained, tmp_path):
    write_folder(tmp_path, {"a.png": photo(0, 0), "b": photo(1, 0), "c": photo(2, 0)})
    assert "Passed over 2 files" in mocnn("predict", trained.folder, tmp_path).stderr


def test_only_names_that_a_spreadsheet_would_change_are_marked():
    changed, kept = ["=A1", "+1", "-x", " @x", "007", "1e5", "3-4", "1.50", "1" * 16], ["cat", "7", "12.png", "a=b"]
    assert list(map(as_text, changed + kept)) == [f"'{name}" for name in changed] + kept


def test_help_gives_every_summary_whole():
    printed = " ".join(mocnn("--help").stdout.split())
    for command in main.commands.values():
        assert " ".join(command.help.split()).split(". ")[0] in printed


def test_bench_times_every_file_without_torch(trained):
    found = json.loads(
        subprocess.check_output([sys.executable, "-c", WITHOUT_TORCH, "bench", trained.folder, "--json"])
    )
    assert [(each["file"], each["input"]) for each in found["files"] if each["milliseconds"] > 0] == [
        ("model-known.onnx", "a 640×480 frame"),
        ("model-known.onnx", "a 1920×1080 frame"),
        ("model-raw.onnx", "a 640×480 frame"),
        ("model-raw.onnx", "a 1920×1080 frame"),
        ("model.onnx", "12×12, preprocessed"),
    ]


@pytest.mark.parametrize(
    ("files", "words"), [({"a.txt": b""}, "holds no model"), ({"model.onnx": b"?"}, "can't be run")]
)
def test_bench_refuses_what_is_no_model(tmp_path, files, words):
    assert words in mocnn("bench", write_folder(tmp_path, files), code=2).stderr
