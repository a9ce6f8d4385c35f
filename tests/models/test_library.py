"""A fetched model from Python: mocnn.load."""

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import ExifTags, Image

import mocnn
from tests.support.models import mocnn as command


@pytest.fixture
def model(trained):
    return mocnn.load(trained.folder)


@pytest.fixture
def photo(trained):
    return trained.source / "test/four/130.png"


def test_a_path_an_image_and_an_array_get_the_commands_answer(trained, model, photo):
    (printed,) = json.loads(command("predict", trained.folder, photo, "--json").stdout)
    for answer in model.predict([photo, str(photo), Image.open(photo), np.array(Image.open(photo).convert("RGB"))]):
        assert answer.label == printed["class"]
        assert answer.probability == pytest.approx(printed["probability"], abs=1e-4)
        assert answer.known == printed["known"]


def test_one_array_is_one_image_and_a_stack_is_several(model, photo):
    pixels = np.array(Image.open(photo).convert("RGB"))
    assert [len(model.predict(each)) for each in (pixels, np.stack([pixels] * 5))] == [1, 5]


def test_an_open_image_is_turned_upright_by_its_tag(model, photo, tmp_path):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = 6
    Image.open(photo).transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=tags)
    upright, turned = model.predict([photo, Image.open(tmp_path / "turned.png")])
    assert turned.top == upright.top


@pytest.mark.parametrize(
    ("image", "words"),
    [
        (np.zeros((30, 30, 3), np.float32), "must be uint8"),
        (np.zeros((3, 30, 30), np.uint8), "H×W×3"),
        ("missing.jpg", "missing.jpg"),
        (7, "not a path"),
    ],
)
def test_what_is_no_image_is_refused_by_name(model, image, words):
    with pytest.raises(mocnn.InputError, match=words):
        model.predict([image])


def test_a_lone_array_with_its_channels_first_is_not_taken_for_three_grey_images(model):
    with pytest.raises(mocnn.InputError, match="H×W×3"):
        model.predict(np.zeros((3, 30, 30), np.uint8))


def test_evaluating_gives_the_cards_score(trained, model):
    assert model.evaluate(trained.source).accuracy == trained.card.test_accuracy


def test_loading_and_predicting_import_no_torch(trained, photo):
    code = "import sys, mocnn; mocnn.load(sys.argv[1]).predict(sys.argv[2]); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, trained.folder, photo], text=True).strip() == "False"


def test_importing_mocnn_imports_no_library():
    code = "import sys, mocnn; print({'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
