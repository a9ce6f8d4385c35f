"""The LiteRT files, as a program that knows nothing of mocnn meets them."""

import shutil
import zipfile

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from PIL import Image
from scipy.special import softmax

from mocnn.images import decode
from mocnn.library.predictor import Predictor
from tests.support.models import CLASSES, mocnn, photo
from tests.support.pictures import encode, write_folder


@pytest.fixture(scope="module")
def folder(trained, tmp_path_factory):
    folder = shutil.copytree(trained.folder, tmp_path_factory.mktemp("litert") / "model")
    for name in ("litert", "litert-int8"):
        mocnn("export", folder, "--format", name, "--images", trained.source)
    return folder


def test_the_float_file_answers_as_predict_does(trained, folder):
    model = Interpreter(str(folder / "model.tflite")).get_signature_runner()
    logits = model(images=decode(photo(4, 130), trained.card)[None] / np.float32(255))["logits"][0]
    assert softmax(logits) == pytest.approx(Predictor(folder).probabilities(photo(4, 130)), abs=1e-4)


def test_the_int8_file_has_no_float_tensor(folder):
    tensors = Interpreter(str(folder / "model-int8.tflite")).get_tensor_details()
    assert {each["dtype"] for each in tensors} == {np.int8, np.int32}


def test_the_int8_input_is_a_pixel_less_128_though_no_image_was_black_or_white(trained, tmp_path):
    folder = shutil.copytree(trained.folder, tmp_path / "model")
    grey = np.random.default_rng(0).integers(90, 160, (30, 30, 3), np.uint8)
    images = write_folder(tmp_path / "images", {"fog.png": encode(Image.fromarray(grey))})
    mocnn("export", folder, "--format", "litert-int8", "--images", images)
    (port,) = Interpreter(str(folder / "model-int8.tflite")).get_input_details()
    assert port["quantization"] == pytest.approx((1 / 255, -128))


@pytest.mark.parametrize("file", ["model.tflite", "model-int8.tflite"])
def test_a_file_carries_its_class_names(folder, file):
    assert zipfile.Path(folder / file, "labels.txt").read_text("utf-8").splitlines() == sorted(CLASSES)
