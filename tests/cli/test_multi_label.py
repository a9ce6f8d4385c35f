"""From a table with several labels on an image to predictions, with no cluster."""

import csv
import io
import json
import math
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
from PIL import Image

from mocnn import open as open_run
from tests.cli.conftest import Shell
from tests.support.models import mocnn
from tests.support.multi_label_search import SEARCH
from tests.support.servers import TOOLS, program
from tests.support.tiles import CLASSES, tiled, write_tiles


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """One run and its fetched model. The first ten images that show an `a` lack that label."""
    shell, (files, labels) = Shell(tmp_path_factory.mktemp("multi-label")), tiled(600)
    lacking = [name for name, each in labels.items() if "a" in each][:10]
    labels |= {name: labels[name][1:] for name in lacking}
    source, output = write_tiles(shell.folder / "tiles", files, labels), shell.folder / "out"
    shell.write(dataset={"source": "tiles", "imageSize": 16}, **SEARCH)
    outcome = shell.run()
    mocnn("fetch", output, "--output", shell.folder)
    model = shell.folder / "best"
    card = json.loads((model / "card.json").read_bytes())
    return SimpleNamespace(
        source=source,
        labels=labels,
        lacking=lacking,
        output=output,
        outcome=outcome,
        said=shell.said,
        model=model,
        card=card,
    )


def printed(*arguments):
    return json.loads(mocnn(*arguments, "--json").stdout)


def test_the_terminal_never_calls_the_score_an_accuracy(done):
    assert "mean average precision on" in done.said
    assert "accuracy" not in done.said.casefold()


def test_the_outcome_names_its_metric(done):
    parts = [done.outcome["dataset"], *done.outcome["front"], *done.outcome["models"]]
    assert {each["metric"] for each in parts} == {"meanAveragePrecision"}


def test_the_outcome_names_the_file_to_ship(done):
    assert done.outcome["models"][0]["fileToShip"].endswith(re.search("The file to ship is (.*)", done.said)[1])


def test_the_front_names_its_metric_in_every_form(done):
    assert "mAP is mean average precision" in repr(open_run(done.output).front)
    rows = csv.DictReader(io.StringIO(mocnn("front", done.output, "--csv").stdout))
    assert {each["metric"] for each in (*rows, *printed("front", done.output))} == {"meanAveragePrecision"}


def test_evaluating_gives_the_cards_figures(done):
    found = printed("evaluate", done.model, done.source)
    assert found["meanAveragePrecision"] == pytest.approx(done.card["testAccuracy"], abs=1e-3)
    assert [each["threshold"] for each in found["perClass"]] == done.card["thresholds"]


def test_most_images_get_exactly_their_labels(done):
    found = [sorted(each["classes"]) for each in printed("predict", done.model, done.source)]
    assert sum(answer == labels for answer, labels in zip(found, done.labels.values(), strict=True)) > len(found) / 2


@pytest.mark.parametrize("file", ["model.onnx", "model-raw.onnx"])
def test_a_lone_file_answers_as_its_folder_does(done, tmp_path, file):
    (tmp_path / file).write_bytes((done.model / file).read_bytes())
    images = sorted(done.source.glob("*.png"))[-20:]
    alone, whole = (printed("predict", each, *images) for each in (tmp_path / file, done.model))
    assert [each["classes"] for each in alone] == [each["classes"] for each in whole]


def test_a_heat_map_has_a_panel_for_each_class_that_was_found(done, tmp_path):
    for entry in printed("predict", done.model, *sorted(done.source.glob("*.png"))[-8:], "--heatmaps", tmp_path):
        with Image.open(entry["heatmap"]) as sheet:
            assert sheet.width // 448 == math.ceil(math.sqrt(len(entry["classes"]) or 1))


def readme_code(done, language):
    return re.search(f"```{language}\n(.*?)```", (done.model / "README.md").read_text(), re.DOTALL)[1]


def test_the_readmes_javascript_answers_as_predict_does(done, tmp_path):
    if not (modules := TOOLS.parent.parent / "web/node_modules").exists():
        pytest.skip("onnxruntime-web is not installed: run tests/cluster/rig/install.sh")
    image = done.source / "0599.png"
    (tmp_path / "node_modules").symlink_to(modules)
    (tmp_path / "classify.mjs").write_text(readme_code(done, "js"))
    said = subprocess.check_output([program("node"), tmp_path / "classify.mjs", image], cwd=done.model, text=True)
    assert re.findall(r"\w+", said) == sorted(printed("predict", done.model, image)[0]["classes"])


def test_the_readmes_python_answers_as_predict_does(done):
    code, image = readme_code(done, "python"), done.source / "0599.png"
    said = subprocess.check_output([sys.executable, "-c", code, image], cwd=done.model, text=True)
    assert said.strip() == str(sorted(printed("predict", done.model, image)[0]["classes"]))


@pytest.mark.parametrize("given", [False, True], ids=["held-out images", "given images"])
def test_an_export_is_checked_by_mean_average_precision(done, given):
    images = ["--images", done.source] if given else []
    said = mocnn("export", done.model, "--format", "litert", *images).stderr
    assert "It answers 100.0% as model.onnx does" in said
    assert "Its mean average precision on them is" in said


def test_a_forgotten_label_is_listed_as_one_to_fix(done):
    doubts = {(each["file"], each["label"], each["answer"]) for each in printed("labels", done.output)}
    assert doubts & {(name, "no a", "a") for name in done.lacking}


def test_the_report_has_each_class_in_place_of_a_confusion_matrix(done):
    page = open_run(done.output).report()
    assert page.count('data-title="Threshold"') == len(CLASSES)
    assert "Confusion matrix" not in page
