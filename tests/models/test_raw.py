import json
import re
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from mocnn.documents.preprocessing import Preprocessing
from mocnn.images import decode, preprocess
from mocnn.library.predictor import Predictor
from mocnn.scores.runtime import open_runtime
from mocnn.tasks import TimeModel
from mocnn_trainer.exporters.raw import preprocessing_graph
from tests.support.models import mocnn
from tests.support.pictures import encode, photo, sideways
from tests.support.servers import TOOLS, program
from tests.support.specs import ROOT
from tests.support.tasks import perform

sides = st.integers(1, 300)


def square_of(pixels, preprocessing):
    opsets = [onnx.helper.make_opsetid("", 18)]
    model = onnx.helper.make_model(preprocessing_graph(preprocessing), opset_imports=opsets, ir_version=10)
    (square,) = open_runtime(model.SerializeToString()).run(None, {"frames": pixels[None]})[0]
    return 255 * square.transpose(1, 2, 0)


@given(sides, sides, st.integers(8, 64), st.sampled_from(["pad", "stretch", None]))
@example(1, 300, 8, "pad")
@example(5, 16, 8, "pad")  # 2.5 pixels high, which rounds to even
@example(9, 2, 8, "stretch")
def test_the_graph_resizes_as_predict_does(height, width, size, fit):
    preprocessing = Preprocessing.of(size, fit)
    # Middling levels are never clipped, so it doesn't matter which way Pillow resizes first.
    pixels = np.random.default_rng(0).integers(64, 192, (height, width, 3), np.uint8)
    expected = preprocess(encode(Image.fromarray(pixels)), preprocessing)
    assert np.abs(square_of(pixels, preprocessing) - expected).max() < 2.5


def test_enlarged_edges_stay_between_black_and_white():
    pixels = 255 * np.random.default_rng(0).integers(0, 2, (20, 30, 3), np.uint8)
    square = square_of(pixels, Preprocessing.of(64, "stretch"))
    assert (square.min(), square.max()) == (0, 255)


@pytest.mark.parametrize("fit", ["pad", "stretch"])
def test_a_camera_frame_comes_out_nearly_as_predict_makes_it(fit):
    preprocessing, grain = Preprocessing.of(96, fit), np.random.default_rng(0).normal(0, 10, (1080, 1920, 3))
    pixels = (np.asarray(photo(0, (1920, 1080))) + grain).clip(0, 255).astype(np.uint8)
    expected = preprocess(encode(Image.fromarray(pixels), "BMP"), preprocessing)
    assert np.abs(square_of(pixels, preprocessing) - expected).mean() < 2.5


def test_the_int8_file_has_a_twin_that_takes_raw_pixels(trained, tmp_path):
    folder, image = trained.fetch(trained.publish(int8=True), tmp_path / "tiny"), trained.source / "test/2/130.png"
    plain, raw = (Predictor(folder / name) for name in ("model-int8.onnx", "model-raw-int8.onnx"))
    assert raw.probabilities(image.read_bytes()) == pytest.approx(plain.probabilities(image.read_bytes()), abs=1e-3)


def test_the_readme_covers_every_file_in_the_folder(trained):
    readme = (trained.folder / "README.md").read_text()
    assert [file.name for file in trained.folder.iterdir() if f"`{file.name}`" not in readme] == ["README.md"]


def test_decoding_by_a_card_stretches_if_the_model_does(trained):
    card = trained.card.model_copy(update={"preprocessing": Preprocessing.of(8, "stretch")})
    assert (decode(encode(Image.new("RGB", (400, 200), "black")), card) == 0).all()


def test_the_reference_output_is_what_predict_gives(trained):
    onnx.checker.check_model(trained.folder / "model-raw.onnx", full_check=True)
    reference = json.loads((trained.folder / "reference.json").read_bytes())
    expected = dict(zip(reference["classes"], reference["probabilities"], strict=True))
    for model in (trained.folder, trained.folder / "model-raw.onnx"):
        (answer,) = json.loads(mocnn("predict", model, trained.folder / "reference.png", "--top-k", 5, "--json").stdout)
        assert {each["class"]: each["probability"] for each in answer["top"]} == pytest.approx(expected, abs=1e-3)


def readme_code(trained, language):
    return re.search(f"```{language}\n(.*?)```", (trained.folder / "README.md").read_text(), re.DOTALL)[1]


def assert_as_predict(trained, printed, images):
    expected = json.loads(mocnn("predict", trained.folder, *images, "--json").stdout)
    labels, probabilities = zip(*(line.rsplit(" ", 1) for line in printed.splitlines()), strict=True)
    assert list(labels) == [each["class"] for each in expected]
    assert list(map(float, probabilities)) == pytest.approx([each["probability"] for each in expected], abs=2e-3)


@pytest.fixture
def awkward(trained, tmp_path):
    """A phone's sideways picture, with a transparent corner."""
    pixels = np.array(Image.open(trained.source / "test/2/130.png").convert("RGBA"))
    pixels[:8, :8, 3] = 0
    (tmp_path / "awkward.png").write_bytes(sideways(Image.fromarray(pixels)))
    return tmp_path / "awkward.png"


def test_the_readmes_python_answers_as_predict_does(trained, awkward):
    command = [sys.executable, "-c", readme_code(trained, "python"), awkward]
    assert_as_predict(trained, subprocess.check_output(command, cwd=trained.folder, text=True), [awkward])


def test_the_readmes_python_reads_16_bits_as_8(trained, tmp_path):
    picture = trained.source / "test/2/130.png"
    Image.fromarray(np.asarray(Image.open(picture)).astype(np.uint16) * 257).save(tmp_path / "deep.png")
    command = [sys.executable, "-c", readme_code(trained, "python"), tmp_path / "deep.png"]
    assert_as_predict(trained, subprocess.check_output(command, cwd=trained.folder, text=True), [picture])


def test_the_readmes_javascript_answers_as_predict_does(trained, awkward, tmp_path):
    if not (modules := TOOLS.parent.parent / "web/node_modules").exists():
        pytest.skip("onnxruntime-web is not installed: run tests/cluster/rig/install.sh")
    folder = shutil.copytree(trained.folder, tmp_path / "app")
    (folder / "node_modules").symlink_to(modules)
    (folder / "classify.mjs").write_text(readme_code(trained, "js"))
    assert readme_code(trained, "js") in (ROOT / "docs/tutorial.md").read_text()
    images = [awkward, folder / "reference.png", *sorted(trained.source.glob("test/*/*.png"))]
    printed = subprocess.check_output([program("node"), "classify.mjs", *images], cwd=folder, text=True)
    assert_as_predict(trained, printed, images)


def test_the_raw_model_is_timed_with_the_others(trained):
    timing = perform(TimeModel.of(trained.model.files, threads=1), trained.store)
    assert timing.raw_milliseconds > timing.milliseconds
