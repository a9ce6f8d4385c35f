"""The commands and the library on a multi-label model whose answers are known: each class is a colour's brightness."""

import csv
import io
import json

import numpy as np
import onnx
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score

from mocnn import load
from mocnn.documents.preprocessing import Preprocessing
from tests.support.models import mocnn
from tests.support.pictures import encode, write_folder
from tests.support.tiles import write_tiles

CLASSES = ["=red", "green, light", "blue"]
THRESHOLDS = [0.5, 0.2, 0.8]
GRAPH = """<ir_version: 9, opset_import: ["": 17]>
colours (float[1, 3, 8, 8] images) => (float[1, 3] logits) <float half = {0.5}, float[3] gains = {%s}> {
    means = ReduceMean<axes = [2, 3], keepdims = 0>(images)
    centred = Sub(means, half)
    logits = Mul(centred, gains)
}"""


def model_at(folder, gains="10, 10, 10", classes=CLASSES, thresholds=THRESHOLDS):
    model = onnx.parser.parse_model(GRAPH % gains)
    metadata = {"classes": classes, "preprocessing": Preprocessing.of(8, "pad").plain(), "thresholds": thresholds}
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items() if value})
    return write_folder(folder, {"model.onnx": model.SerializeToString()})


def plain(colour):
    return encode(Image.new("RGB", (20, 20), colour))


def printed(*arguments):
    return json.loads(mocnn(*arguments, "--json").stdout)


@pytest.fixture
def model(tmp_path):
    return model_at(tmp_path / "model")


@pytest.fixture
def photos(tmp_path):
    """Green and blue are 40% and 60% likely in the dusk, which is over green's threshold and under blue's."""
    colours = {"dusk.png": (230, 117, 138), "night.png": (0, 0, 0), "sea.png": (0, 200, 255)}
    return write_folder(tmp_path / "photos", {name: plain(colour) for name, colour in colours.items()})


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """Returns a source of 150 images whose labels follow their colours loosely, their colours, and their labels."""
    rng = np.random.default_rng(0)
    colours = rng.integers(0, 256, (150, 3))
    truth = colours + rng.normal(0, 40, colours.shape) > 150
    files = {f"{index:03}.png": plain(tuple(each)) for index, each in enumerate(colours.tolist())}
    labels = {name: np.array(CLASSES)[row].tolist() for name, row in zip(files, truth, strict=True)}
    return write_tiles(tmp_path_factory.mktemp("survey"), files, labels), colours, truth


def test_each_class_is_answered_from_its_own_threshold_the_likeliest_first(model, photos):
    found = [each["classes"] for each in printed("predict", model, photos)]
    assert found == [["=red", "green, light"], [], ["blue", "green, light"]]


def test_json_gives_the_probability_of_every_class(model, photos):
    (entry,) = printed("predict", model, photos / "dusk.png")
    assert entry["probabilities"] == pytest.approx({"=red": 0.98, "green, light": 0.4, "blue": 0.6}, abs=0.005)


def test_a_line_has_a_pair_of_fields_for_each_class_that_was_found(model, photos):
    lines = [line.split("\t") for line in mocnn("predict", model, photos).stdout.splitlines()]
    assert [fields[1::2] for fields in lines] == [["=red", "green, light"], [], ["blue", "green, light"]]


def test_the_csv_has_a_column_for_each_class_and_no_formula(model, photos):
    (row,) = csv.DictReader(io.StringIO(mocnn("predict", model, photos / "dusk.png", "--csv").stdout))
    assert row["classes"] == "'=red|green, light"
    assert float(row["probability of blue"]) == pytest.approx(0.6, abs=0.005)


def test_top_k_is_refused_as_the_thresholds_decide(model, photos):
    assert "takes no --top-k" in mocnn("predict", model, photos, "--top-k", 2, code=2).stderr


def test_an_answer_prints_its_classes(model, photos):
    assert repr(load(model).predict(photos / "night.png")) == "[Answer(classes=[], known=None)]"


def test_a_loaded_model_has_its_thresholds_by_class(model):
    assert load(model).thresholds == dict(zip(CLASSES, THRESHOLDS, strict=True))


def test_mean_average_precision_is_that_of_scikit_learn(model, survey):
    source, colours, truth = survey
    found = printed("evaluate", model, source)
    assert found["meanAveragePrecision"] == pytest.approx(average_precision_score(truth, colours))
    assert found["interval"][0] < found["meanAveragePrecision"] < found["interval"][1]


def test_a_class_is_scored_at_its_threshold(model, survey):
    source, colours, truth = survey
    answered, blue = colours[:, 2] >= 163, truth[:, 2]
    expected = {"threshold": 0.8, "recall": answered[blue].mean(), "precision": blue[answered].mean()}
    assert printed("evaluate", model, source)["perClass"][2].items() >= expected.items()


def test_the_most_confident_mistake_comes_first_with_its_misses_and_false_alarms(model, photos):
    write_tiles(photos, {}, {"dusk.png": ["=red", "blue"], "night.png": ["blue"], "sea.png": CLASSES[1:]})
    found = [(each.image, [*each.misses], [*each.false_alarms]) for each in load(model).evaluate(photos).mistakes]
    assert found == [("night.png", ["blue"], []), ("dusk.png", ["blue"], ["green, light"])]


def test_a_row_for_each_label_needs_no_setting_as_the_model_is_multi_label(model, photos):
    (photos / "labels.csv").write_text("image,label\ndusk.png,=red\ndusk.png,blue\nnight.png,\nsea.png,blue\n")
    assert [each["images"] for each in printed("evaluate", model, photos)["perClass"]] == [1, 0, 2]


def test_class_folders_score_a_multi_label_model(model, tmp_path):
    source = write_folder(tmp_path / "folders", {"=red/1.png": plain("red"), "blue/1.png": plain("blue")})
    assert "Mean average precision: 100.0%" in mocnn("evaluate", model, source).stdout


def test_a_class_that_no_image_has_is_named_as_left_out_of_the_mean(model, photos):
    write_tiles(photos, {}, {"dusk.png": ["=red", "blue"], "night.png": [], "sea.png": ["blue"]})
    assert "leaves out the classes that no image has: green, light." in repr(load(model).evaluate(photos))


def test_a_label_that_the_model_lacks_is_refused_by_name(model, photos):
    write_tiles(photos, {}, {"dusk.png": ["=red", "pink"], "night.png": [], "sea.png": ["blue"]})
    assert "doesn't know these classes: pink." in mocnn("evaluate", model, photos, code=2).stderr


def test_images_that_all_lack_a_class_get_no_score(model, photos):
    write_tiles(photos, {}, {"dusk.png": [], "night.png": [], "sea.png": ["blue"]})
    refusal = mocnn("evaluate", model, photos, "--exclude-label", "blue", code=2).stderr
    assert "None of the images to score has a class" in refusal


def test_shots_of_one_scene_count_once_though_only_one_shows_a_common_class(model, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 250, (42, 8, 8, 3), np.uint8)
    shots = [*pixels, *(pixels[:12] + 1)]
    files = {f"{index:02}.png": encode(Image.fromarray(each)) for index, each in enumerate(shots)}

    def scenes(second_shots):
        labels = dict(zip(files, [["blue"]] * 12 + [["=red"]] * 30 + [second_shots] * 12, strict=True))
        return printed("evaluate", model, write_tiles(tmp_path / str(len(second_shots)), files, labels))["scenes"]

    assert scenes(["blue", "=red"]) == scenes(["blue"])


def test_a_single_label_model_refuses_several_labels(tmp_path, survey):
    single = model_at(tmp_path / "single", thresholds=None)
    assert "gives each image one class" in mocnn("evaluate", single, survey[0], code=2).stderr


def test_a_single_label_evaluation_has_no_thresholds(tmp_path):
    source = write_folder(tmp_path / "folders", {"=red/1.png": plain("red"), "blue/1.png": plain("blue")})
    found = printed("evaluate", model_at(tmp_path / "single", thresholds=None), source)
    assert found["perClass"][1] == {"name": "green, light", "images": 0, "recall": None, "precision": None}


def test_the_class_that_fell_comes_first_and_the_new_model_is_worse(model, tmp_path, survey):
    found = printed("compare", model, model_at(tmp_path / "new", gains="10, 10, -10"), survey[0])
    assert found["perClass"][0]["name"] == "blue"
    assert found["interval"][0] < found["difference"] < found["interval"][1] < 0


def test_an_image_became_wrong_if_only_the_new_model_errs_on_it(model, tmp_path, photos):
    write_tiles(photos, {}, {"dusk.png": CLASSES[:2], "night.png": ["blue"], "sea.png": CLASSES[1:]})
    found = printed("compare", model, model_at(tmp_path / "new", thresholds=[0.5, 0.5, 0.8]), photos)
    assert [(each["image"], [*each["misses"]]) for each in found["becameWrong"]] == [("dusk.png", ["green, light"])]


def test_a_class_that_one_model_lacks_is_left_out_and_its_images_stay(model, tmp_path, survey):
    source, colours, truth = survey
    found = printed("compare", model, model_at(tmp_path / "new", classes=["pink", *CLASSES[1:]]), source)
    assert found["newMeanAveragePrecision"] == pytest.approx(average_precision_score(truth[:, 1:], colours[:, 1:]))


def test_a_comparison_names_its_metric(model, survey):
    assert "the old model's mean average precision is" in mocnn("compare", model, model, survey[0]).stdout


def test_a_single_label_model_is_not_compared_with_a_multi_label_one(model, tmp_path, survey):
    single = model_at(tmp_path / "single", thresholds=None)
    assert "they share no score" in mocnn("compare", single, model, survey[0], code=2).stderr
