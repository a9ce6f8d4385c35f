"""`mocnn export`, the images that it checks on, and what `fetch` and `bench` do for it."""

import inspect
import json
import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest

from mocnn.cli.fetch import fetch
from mocnn.documents import cards
from mocnn.engine.stored import stored_states
from mocnn.exporters import EXPORTERS
from mocnn.store import DirectoryStore
from tests.support.models import CLASSES, mocnn, photo
from tests.support.pictures import write_folder
from tests.support.specs import ROOT

WITHOUT_TORCH = "import sys; from mocnn.cli import main; main(standalone_mode=False); assert 'torch' not in sys.modules"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("mocnn.exporters.samples.user_cache_path", lambda *_, **__: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def handed_on(trained, tmp_path):
    """A folder that was fetched on another machine."""
    return shutil.copytree(trained.folder, tmp_path / "phone")


@pytest.fixture
def fetched(trained, tmp_path):
    fetch_as_phone(trained.model, trained.store, tmp_path)
    return tmp_path / "phone"


def fetch_as_phone(model, store, output):
    state = SimpleNamespace(ready_models=lambda: {"phone": model})
    inspect.unwrap(fetch.callback)(store, state, names=(), output=output, force=True)


def export(folder, name, *options, code=0):
    return mocnn("export", folder, "--format", name, *options, code=code).stderr


def accuracies(report):
    return [float(each) for each in re.search(r"accuracy on them is ([\d.]+)%.* is ([\d.]+)%", report).groups()]


@pytest.mark.parametrize("name", EXPORTERS)
def test_a_fetched_model_is_scored_on_its_held_out_images(fetched, name):
    report = export(fetched, name)
    assert "held-out images" in report
    converted, original = accuracies(report)
    assert original > 80
    assert converted == pytest.approx(original, abs=2)
    assert "Warning" not in report


def test_fetch_keeps_the_images_private_and_out_of_the_folder(fetched, cache):
    assert not (fetched / cards.SAMPLES).exists()
    assert stat.S_IMODE((cache / "samples").stat().st_mode) == 0o700


def test_fetch_needs_no_cache(cache, request):
    cache.write_text("not a folder")
    assert (request.getfixturevalue("fetched") / cards.ONNX).exists()


def test_damaged_images_are_named(fetched, cache):
    (file,) = cache.glob("samples/*")
    file.write_bytes(file.read_bytes()[:500])
    assert f"{file} is damaged" in export(fetched, "litert", code=2)


def test_a_model_in_an_output_folder_has_its_images_beside_it(trained, tmp_path):
    (stored,) = shutil.copytree(trained.store.root, tmp_path / "run").glob(f"**/{trained.model.file(cards.ONNX)}")
    assert "held-out images" in export(stored.parent, "litert-int8")


def test_with_no_images_a_float_format_says_that_it_made_some_up(handed_on):
    assert "made-up images" in export(handed_on, "ncnn")


def test_with_no_images_int8_asks_for_some(handed_on):
    assert "--images" in export(handed_on, "litert-int8", code=2)


def test_a_labelled_source_gives_the_accuracy(trained, handed_on):
    report = export(handed_on, "litert", "--images", trained.source / "test")
    assert accuracies(report) == [round(100 * trained.card.test_accuracy, 1)] * 2


def test_images_with_no_labels_give_agreement_alone(handed_on, tmp_path):
    files = {f"{index}.png": photo(index % 5, index) for index in range(20)} | {"broken.png": b"?"}
    report = export(handed_on, "litert-int8", "--images", write_folder(tmp_path / "images", files))
    assert "on 20 images" in report
    assert "accuracy on them" not in report


def test_a_source_with_no_images_is_refused(handed_on, tmp_path):
    source = write_folder(tmp_path / "images", {"notes.txt": b"none yet"})
    assert "no image" in export(handed_on, "litert-int8", "--images", source, code=2)


def test_an_int8_file_that_costs_much_is_delivered_with_a_warning(trained, handed_on):
    model = onnx.load(handed_on / cards.ONNX)
    # One channel takes the whole range, as happens in some pretrained networks. In float this changes nothing.
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32([[[3000]], [[1]], [[1]]]), "gain"))
    model.graph.node[0].input[0] = "restored"
    for step in [("Div", ["kept", "gain"], ["restored"]), ("Relu", ["gained"], ["kept"])]:
        model.graph.node.insert(0, onnx.helper.make_node(*step))
    model.graph.node.insert(0, onnx.helper.make_node("Mul", ["images", "gain"], ["gained"]))
    onnx.save(model, handed_on / cards.ONNX)
    assert "int8 costs this network much" in export(handed_on, "litert-int8", "--images", trained.source)
    assert (handed_on / "model-int8.tflite").exists()


@pytest.mark.parametrize("file", sorted(ROOT.glob("tests/formats/*/store/**/model.onnx")), ids=lambda x: x.parent.name)
def test_a_model_of_an_earlier_release_converts(file, tmp_path):
    shutil.copy(file, tmp_path)
    for name, exporter in EXPORTERS.items():
        export(tmp_path, name, "--images", "builtin:digits")
        assert all((tmp_path / each).exists() for each in exporter.files if "thresholds" not in each)


@pytest.mark.parametrize("name", EXPORTERS)
def test_exporting_again_needs_no_force(fetched, name):
    assert export(fetched, name) == export(fetched, name)


def test_a_file_that_differs_is_kept(fetched):
    (fetched / "model.ncnn.bin").write_bytes(b"tuned")
    assert "--force" in export(fetched, "ncnn", code=2)
    assert (fetched / "model.ncnn.bin").read_bytes() == b"tuned"


def test_a_missing_extra_is_named(fetched, monkeypatch):
    monkeypatch.setattr("mocnn.exporters.base.find_spec", lambda _: None)
    assert "[litert]" in export(fetched, "litert-int8", code=2)


def test_fetching_another_model_removes_what_came_of_the_last(handed_on, tmp_path):
    export(handed_on, "ncnn")
    (handed_on / "notes.txt").write_text("mine")
    store = DirectoryStore(ROOT / "tests/formats/1/store")
    other = next(model for state in stored_states(store) for model in state.ready_models().values())
    fetch_as_phone(other, store, tmp_path)
    assert {each.name for each in handed_on.iterdir()} == {"notes.txt", cards.CARD, cards.README, *other.card.files}


def test_every_format_is_exported_and_timed_without_torch(trained, handed_on):
    command = [sys.executable, "-c", WITHOUT_TORCH]
    for name in ("litert-int8", "ncnn"):
        subprocess.check_call([*command, "export", handed_on, "--format", name, "--images", trained.source / "test"])
    found = json.loads(subprocess.check_output([*command, "bench", handed_on, "--json"]))["files"]
    assert {"model-int8.tflite", "model.ncnn.param"} < {each["file"] for each in found if each["milliseconds"] > 0}


def test_bench_counts_the_weights_of_an_ncnn_model(handed_on):
    export(handed_on, "ncnn")
    (found,) = json.loads(mocnn("bench", handed_on / "model.ncnn.param", "--json").stdout)["files"]
    assert found["bytes"] > (handed_on / "model.ncnn.bin").stat().st_size


def test_bench_refuses_an_ncnn_model_that_was_cut_short(handed_on):
    export(handed_on, "ncnn")
    weights = handed_on / "model.ncnn.bin"
    weights.write_bytes(weights.read_bytes()[:5000])
    assert "can't be run" in mocnn("bench", handed_on, code=2).stderr


def test_bench_passes_over_a_file_whose_runtime_is_missing(handed_on, monkeypatch):
    export(handed_on, "ncnn")
    monkeypatch.setattr("mocnn.exporters.base.find_spec", lambda _: None)
    assert "Passing over model.ncnn.param" in mocnn("bench", handed_on).stderr


@pytest.mark.parametrize(("number", "name"), [(0, "litert-int8"), (1, "ncnn")])
def test_the_pages_code_classifies_an_image(fetched, number, name, monkeypatch, capsys):
    export(fetched, name)
    monkeypatch.chdir(fetched.parent)
    Path("rose.jpg").write_bytes(photo(3, 130))
    capsys.readouterr()
    exec(re.findall(r"```python\n(.*?)```", (ROOT / "docs/deploying.md").read_text(), re.DOTALL)[number], {})
    assert capsys.readouterr().out == f"{CLASSES[3]}\n"
