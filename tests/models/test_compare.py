"""mocnn compare, and the interval of a paired difference."""

import json
import shutil

import numpy as np
import onnx
import pytest

from mocnn.documents import cards
from mocnn.images.seen import pack_splits, unpack_splits
from mocnn.scores.accuracy import gain_interval
from tests.support.models import CLASSES, mocnn


def renamed(trained, folder, classes):
    """The trained model, with other names for its answers."""
    shutil.copytree(trained.folder, folder)
    model = onnx.load(folder / cards.ONNX)
    next(each for each in model.metadata_props if each.key == "classes").value = json.dumps(classes)
    onnx.save(model, folder / cards.ONNX)
    return folder


def compared(old, new, source):
    return json.loads(mocnn("compare", old, new, source, "--json").stdout)


@pytest.fixture
def swapped(trained, tmp_path):
    first, second, *rest = trained.card.classes
    return renamed(trained, tmp_path / "swapped", [second, first, *rest])


def test_a_model_is_level_with_itself_on_its_test_split(trained):
    found = compared(trained.folder, trained.folder, trained.source)
    assert found["newAccuracy"] == pytest.approx(trained.card.test_accuracy)
    assert found["interval"][0] < found["difference"] == 0 < found["interval"][1]


def test_the_classes_that_fell_come_first_with_their_images(trained, swapped):
    found, confused = compared(trained.folder, swapped, trained.source), set(trained.card.classes[:2])
    assert {each["name"] for each in found["perClass"][:2]} == confused
    assert {each["label"] for each in found["becameWrong"]} == confused


def test_the_verdict_is_in_words(trained, swapped):
    assert "The new one is worse: -" in mocnn("compare", trained.folder, swapped, trained.source).stdout
    assert "The new one is better: +" in mocnn("compare", swapped, trained.folder, trained.source).stdout


def test_an_image_that_only_one_model_trained_on_is_left_out(trained, swapped):
    tested = [
        mark for mark, split in unpack_splits((swapped / cards.SPLITS_FILE).read_bytes()).items() if split == "test"
    ]
    splits = {"train": tested[:40], "validation": [], "test": tested[40:]}
    (swapped / cards.SPLITS_FILE).write_bytes(
        pack_splits({name: np.array(each, np.uint64) for name, each in splits.items()})
    )
    assert compared(trained.folder, swapped, trained.source)["images"] == trained.card.test_images - 40


def test_a_class_that_only_the_new_model_knows_is_left_out_and_named(trained, tmp_path):
    old = renamed(trained, tmp_path / "old", ["five" if name == "four" else name for name in trained.card.classes])
    found = compared(old, trained.folder, trained.source)
    assert len(found["perClass"]) == len(CLASSES) - 1
    assert found["notes"][0].endswith("four.")


@pytest.mark.parametrize("shots", [1, 5])
def test_the_interval_holds_the_true_gain_about_95_times_in_100(shots):
    rng, scenes, hits = np.random.default_rng(0), np.arange(150).repeat(shots), []
    for _ in range(600):
        difficulty = rng.random(150)
        was_right = (difficulty < 0.85)[scenes]
        is_right = np.where(rng.random(150) < 0.5, difficulty < 0.9, rng.random(150) < 0.9)[scenes]
        low, high = gain_interval(was_right, is_right, scenes)
        hits.append(low <= 0.05 <= high)
    assert 0.93 < np.mean(hits) < 0.98
