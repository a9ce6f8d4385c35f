"""A multi-label model, from prepared arrays to its published files."""

import io
import json
import zipfile

import numpy as np
import pytest
import torch
from scipy.special import expit
from sklearn.metrics import average_precision_score

from mocnn.api.network import Architecture
from mocnn.cli.fetch import model_folder
from mocnn.documents import cards
from mocnn.documents.pictures import Pictures
from mocnn.documents.suspects import Suspects
from mocnn.engine.state import ReadyModel
from mocnn.exporters import EXPORTERS
from mocnn.exporters.base import Network
from mocnn.problems import problem_in
from mocnn.scores.runtime import open_runtime
from mocnn.store import DirectoryStore, keys
from mocnn.tasks.augmentation import TryAugmentations
from mocnn.tasks.labels import CheckLabels
from mocnn_trainer.families import custom
from mocnn_trainer.loading import load_model
from tests.support.pictures import write_folder
from tests.support.tasks import context_for, perform, prepare_source, publish_task, train_task
from tests.support.tiles import CLASSES, tiled, write_tiles

RESNET = {"family": "resnet", "architecture": Architecture(blocks=[{"layers": 1, "width": n} for n in (16, 32)])}
CUSTOM = """\
from torch import nn

def build(*, classes, image_size, width):
    convolutions = nn.Conv2d(3, width, 3), nn.BatchNorm2d(width), nn.ReLU(), nn.Conv2d(width, width, 3), nn.ReLU()
    return nn.Sequential(*convolutions, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, classes))
"""


class Tagger:
    """Ten of its images lack the label `a`, and ten have a `b` that they don't show."""

    def __init__(self, root):
        files, labels = tiled(800)
        self.lacking = [name for name, each in labels.items() if "a" in each][:10]
        self.spurious = [name for name, each in labels.items() if "b" not in each][-10:]
        labels |= {name: labels[name][1:] for name in self.lacking}
        labels |= {name: [*labels[name], "b"] for name in self.spurious}
        self.store = DirectoryStore(root / "store")
        self.dataset = prepare_source(write_tiles(root / "source", files, labels), self.store, image_size=16)
        self.training = train_task(self.dataset, epochs=8, metric="meanAveragePrecision", **RESNET)
        self.network = perform(self.training, self.store)
        self.publishing = publish_task(self.training, self.network, int8=True)
        self.card = perform(self.publishing, self.store)
        model = ReadyModel(self.card, keys.card(self.publishing.key))
        self.folder = write_folder(root / "model", model_folder("tagger", model, self.store))
        arrays = keys.images(self.dataset.digest, "test"), keys.labels(self.dataset.digest, "test")
        self.squares, self.truth = (np.load(self.store.root / key) for key in arrays)
        self.images = self.squares.transpose(0, 3, 1, 2) / np.float32(255)

    def file(self, name):
        return self.store.read(keys.model_file(keys.card(self.publishing.key), self.card.weights_digest, name))

    def logits(self, name=cards.ONNX):
        return open_runtime(self.file(name)).run(None, {"images": self.images})[0]


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    return Tagger(tmp_path_factory.mktemp("tagger"))


def test_the_fast_recipe_learns_several_labels(tagger):
    assert tagger.network.accuracy > 0.9 > 0.6 > tagger.dataset.baseline("meanAveragePrecision")


def test_the_papers_recipe_learns_several_labels(tagger):
    task = train_task(tagger.dataset, "paper", 6, metric="meanAveragePrecision", batch_size=32, **RESNET)
    assert perform(task, tagger.store).accuracy > 0.75


@pytest.mark.parametrize(
    ("family", "block"),
    [
        ("densenet", {"layers": 2, "growthRate": 12}),
        ("mobilenet", {"layers": 1, "width": 24, "expansion": 2, "kernelSize": 3}),
    ],
)
def test_the_other_families_of_blocks_learn_several_labels(tagger, family, block):
    shape = {"family": family, "architecture": Architecture(blocks=[block] * 2)}
    task = train_task(tagger.dataset, epochs=6, metric="meanAveragePrecision", **shape)
    assert perform(task, tagger.store).accuracy > 0.7


def test_a_custom_model_learns_several_labels(tagger, tmp_path):
    code = write_folder(tmp_path / "code", {"nets.py": CUSTOM.encode()}) / "nets.py"
    asset = custom.fetch(f"{code}:build", context_for(tagger.training, tagger.store))
    shape = {"family": "custom", "architecture": Architecture(variables={"width": 32}), "asset": asset}
    task = train_task(tagger.dataset, epochs=8, metric="meanAveragePrecision", **shape)
    assert perform(task, tagger.store).accuracy > 0.7


def test_the_augmentation_trial_takes_several_labels(tagger):
    choice = perform(TryAugmentations(dataset_digest=tagger.dataset.digest), tagger.store)
    assert choice.accuracies["none"] > 0.7


def test_the_card_gives_the_mean_average_precision_of_the_onnx_file(tagger):
    assert tagger.card.test_accuracy == pytest.approx(average_precision_score(tagger.truth, tagger.logits()))


def test_each_classs_recall_is_that_at_its_threshold(tagger):
    found = (expit(tagger.logits()) >= tagger.card.thresholds) & tagger.truth
    assert [each.recall for each in tagger.card.per_class] == pytest.approx(found.sum(0) / tagger.truth.sum(0))


def test_every_onnx_file_carries_the_thresholds(tagger):
    files = [name for name in tagger.card.files if name.endswith(".onnx")]
    metadata = [open_runtime(tagger.file(name)).get_modelmeta().custom_metadata_map for name in files]
    assert [problem_in(each).thresholds for each in metadata] == [tagger.card.thresholds] * 5


def test_the_raw_file_gives_the_sigmoid_of_the_calibrated_logits(tagger):
    (probabilities,) = open_runtime(tagger.file(cards.RAW_ONNX)).run(None, {"image": tagger.squares[0]})[0]
    assert probabilities == pytest.approx(expit(tagger.logits()[0]), abs=1e-4)


def test_the_known_file_gives_the_sigmoid_of_the_calibrated_logits(tagger):
    probabilities, *_ = open_runtime(tagger.file(cards.KNOWN_ONNX)).run(None, {"frames": np.array(tagger.squares)})
    assert probabilities == pytest.approx(expit(tagger.logits()), abs=1e-4)


def test_the_raw_int8_file_gives_each_class_its_own_probability(tagger):
    runtime = open_runtime(tagger.file(cards.RAW_INT8_ONNX))
    probabilities = np.concatenate([runtime.run(None, {"image": square})[0] for square in tagger.squares])
    assert np.abs(probabilities - expit(tagger.logits())).mean() < 0.02


def test_the_reference_holds_the_thresholds(tagger):
    assert json.loads(tagger.file(cards.REFERENCE_OUTPUT))["thresholds"] == tagger.card.thresholds


def test_pytorch_gives_the_calibrated_logits_too(tagger):
    logits = load_model(tagger.folder)(torch.from_numpy(tagger.images)).detach().numpy()
    assert logits == pytest.approx(tagger.logits(), abs=1e-3)


def test_int8_keeps_the_calibrated_probabilities(tagger):
    assert np.abs(expit(tagger.logits(cards.INT8_ONNX)) - expit(tagger.logits())).mean() < 0.02


def test_its_own_images_are_known(tagger):
    assert tagger.card.known.test_passed > 0.8


def test_noise_is_not_known(tagger):
    noise = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    assert not open_runtime(tagger.file(cards.KNOWN_ONNX)).run(["known"], {"frames": noise[None]})[0]


def test_a_miss_is_of_a_class_that_the_image_has_and_a_false_alarm_is_not(tagger):
    pictures = Pictures.from_bytes(tagger.file(cards.PICTURES))
    assert {each.answer in each.label.split(", ") for each in pictures.misses} == {True}
    assert {each.answer in each.label.split(", ") for each in pictures.false_alarms} == {False}


@pytest.mark.parametrize("name", EXPORTERS)
def test_every_format_gives_the_calibrated_probabilities(tagger, name):
    _, logits = EXPORTERS[name].export(Network(tagger.file(cards.ONNX), list(CLASSES), tagger.squares))
    assert np.abs(expit(logits) - expit(tagger.logits())).mean() < 0.02


def test_a_litert_file_packs_the_thresholds(tagger):
    files, _ = EXPORTERS["litert"].export(Network(tagger.file(cards.ONNX), list(CLASSES), tagger.squares[:2]))
    packed = zipfile.ZipFile(io.BytesIO(files[cards.LITERT])).read("thresholds.txt")
    assert list(map(float, packed.split())) == tagger.card.thresholds


def test_a_models_test_doubts_one_class_of_an_image_at_a_time(tagger):
    logits = ReadyModel(tagger.card, keys.card(tagger.publishing.key)).files[cards.TEST_LOGITS]
    task = CheckLabels(shape=tagger.training.plan.shape, judge=tagger.network, test_logits=logits, seconds=0)
    suspects = tagger.store.load(perform(task, tagger.store).file.key, Suspects).images
    doubts = [(each.label, each.answer) for each in suspects if each.split == "test"]
    assert doubts
    assert all(label == f"no {answer}" or answer == f"no {label}" for label, answer in doubts)


def test_both_lacking_and_spurious_labels_are_among_the_first_suspects(tagger):
    """By chance, the first 40 of 3,200 pairs would hold 0.1 of each ten."""
    check = perform(CheckLabels(shape=tagger.training.plan.shape, judge=tagger.network, seconds=600), tagger.store)
    first = {(each.file, each.label, each.answer) for each in tagger.store.load(check.file.key, Suspects).images[:40]}
    assert len(first & {(name, "no a", "a") for name in tagger.lacking}) >= 3
    assert len(first & {(name, "b", "no b") for name in tagger.spurious}) >= 3
