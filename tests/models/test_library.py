"""A fetched model from Python: mocnn.load."""

import itertools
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


def test_many_images_get_the_answers_that_each_gets_alone_in_order(trained, model):
    files = sorted(trained.source.glob("test/*/*.png"))
    for file, together in zip(files, model.predict(files, top_k=3), strict=True):
        (alone,) = model.predict(file, top_k=3)
        assert (together.classes, together.known) == (alone.classes, alone.known)
        assert list(dict(together.top)) == list(dict(alone.top))
        assert together.probabilities == pytest.approx(alone.probabilities, abs=1e-5)


def test_a_camera_may_reuse_one_array_for_every_frame(trained, model):
    files = sorted(trained.source.glob("test/*/*.png"))
    frames = [np.array(Image.open(file).convert("RGB").resize((12, 12))) for file in files]

    def camera():
        buffer = np.empty_like(frames[0])
        for frame in frames:
            buffer[:] = frame
            yield buffer

    assert model.predict(camera()) == model.predict(frames)


def test_a_stream_goes_on_past_an_unusable_image(model, photo):
    kinds = [type(each).__name__ for each in model.stream([photo, "missing.jpg", photo])]
    assert kinds == ["Answer", "InputError", "Answer"]


def test_a_missing_model_is_called_missing(tmp_path):
    with pytest.raises(mocnn.InputError, match=r"There is no .*phone"):
        mocnn.load(tmp_path / "phone")


def test_a_stream_answers_images_that_never_end(model, photo):
    assert len(list(itertools.islice(model.stream(itertools.repeat(photo)), 500))) == 500


def test_heat_maps_are_made_only_when_asked_for(model, photo):
    assert [model.predict(photo, heatmaps=asked)[0].heat is not None for asked in (False, True)] == [False, True]


def test_an_answer_prints_all_of_its_likeliest_classes(model, photo):
    (answer,) = model.predict(photo, top_k=3)
    assert all(repr(label) in repr(answer) for label, _ in answer.top)


def test_an_evaluation_prints_its_accuracy_with_an_interval(trained, model):
    shown = repr(model.evaluate(trained.source))
    assert f"Accuracy: {trained.card.test_accuracy:.1%} (95% interval" in shown


def test_evaluating_gives_the_cards_score(trained, model):
    assert model.evaluate(trained.source).accuracy == trained.card.test_accuracy


def test_loading_and_predicting_import_no_torch(trained, photo):
    code = "import sys, mocnn; mocnn.load(sys.argv[1]).predict(sys.argv[2]); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, trained.folder, photo], text=True).strip() == "False"


def test_the_command_imports_nothing_slow_that_it_does_not_need(trained, photo):
    slow = "{'minio', 'mocnn.datasets', 'mocnn.engine', 'scipy', 'sklearn'}"
    code = f"import sys; from mocnn.cli import main; main(standalone_mode=False); print({slow} & set(sys.modules))"
    printed = subprocess.check_output([sys.executable, "-c", code, "predict", trained.folder, photo], text=True)
    assert printed.splitlines()[-1] == "set()"


def test_importing_mocnn_imports_no_library():
    code = "import sys, mocnn; print({'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
