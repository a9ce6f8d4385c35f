"""A multi-label model of 80 classes, most of which are rare and show in no pixel."""

import csv
import io
import json

import numpy as np
import pytest
from PIL import Image
from scipy.special import expit

from mocnn.documents import cards
from mocnn.documents.origin import Ancestor
from mocnn.documents.suspects import Suspects
from mocnn.exporters import EXPORTERS
from mocnn.exporters.base import Network
from mocnn.scores.runtime import open_runtime
from mocnn.store import DirectoryStore, keys
from mocnn.tasks.labels import CheckLabels
from tests.models.test_multi_label_model import RESNET
from tests.support.pictures import encode, write_folder
from tests.support.tasks import perform, prepare_source, publish_task, train_task
from tests.support.tiles import tiled

SHAPE = {"metric": "meanAveragePrecision", **RESNET}


def write_source(folder, rare):
    """Each rare class has three training images, and every other one a test image too. The noise has no label."""
    (files, labels), rng = tiled(900), np.random.default_rng(0)
    names = [name for name in files if len(labels[name]) > 1]  # lone digits may be copies of each other
    files = {name: files[name] for name in names}
    for number in range(rare):
        for row in (0, 1, 2, 4)[: 3 + number % 2]:
            labels[names[5 * number + row]].append(f"rare{number:02}")
    for number in range(60):
        files[f"noise{number}.png"] = encode(Image.fromarray(rng.integers(0, 60, (16, 16), np.uint8)))
    splits, table = ["train", "train", "train", "validation", "test"], io.StringIO()
    rows = [(name, json.dumps(labels.get(name, [])), splits[row % 5]) for row, name in enumerate(files)]
    csv.writer(table).writerows([("image", "labels", "split"), *rows])
    return write_folder(folder, files | {"labels.csv": table.getvalue().encode()})


class Tagger:
    def __init__(self, root):
        self.store = DirectoryStore(root / "store")
        self.dataset = prepare_source(write_source(root / "source", rare=76), self.store, image_size=16)
        self.training = train_task(self.dataset, epochs=12, **SHAPE)
        self.network = perform(self.training, self.store)
        publishing = publish_task(self.training, self.network, int8=True)
        self.card = perform(publishing, self.store)
        self.onnx = self.store.read(keys.model_file(keys.card(publishing.key), self.card.weights_digest, cards.ONNX))
        arrays = keys.images(self.dataset.digest, "test"), keys.labels(self.dataset.digest, "test")
        self.squares, self.truth = (np.load(self.store.root / key) for key in arrays)
        images = self.squares.transpose(0, 3, 1, 2) / np.float32(255)
        self.probabilities = expit(open_runtime(self.onnx).run(None, {"images": images})[0])
        self.answers = self.probabilities >= self.card.thresholds


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    return Tagger(tmp_path_factory.mktemp("rare"))


def test_an_image_with_no_label_gets_no_class(tagger):
    assert tagger.answers[~tagger.truth.any(axis=1)].any(axis=1).mean() < 0.2


def test_a_class_with_no_held_out_image_is_not_answered_everywhere(tagger):
    assert tagger.answers[:, 4:].mean() < 0.01


def test_a_class_with_no_test_image_has_no_score(tagger):
    assert [each.name for each in tagger.card.per_class if each.average_precision is None] == [
        f"rare{number:02}" for number in range(0, 76, 2)
    ]


@pytest.mark.parametrize("name", EXPORTERS)
def test_every_format_gives_the_same_answers(tagger, name):
    _, logits = EXPORTERS[name].export(Network(tagger.onnx, tagger.card.classes, tagger.squares))
    assert ((expit(logits) >= tagger.card.thresholds) != tagger.answers).sum() < 0.05 * tagger.answers.sum()


def test_labels_of_a_class_that_the_judge_has_not_learnt_are_no_suspects(tagger):
    check = perform(CheckLabels(shape=tagger.training.plan.shape, judge=tagger.network, seconds=600), tagger.store)
    suspects = tagger.store.load(check.file.key, Suspects).images
    assert sum(each.label.startswith("rare") for each in suspects[:40]) <= 4


def test_a_retraining_with_new_classes_starts_ahead(tagger, tmp_path):
    ancestor = Ancestor(name="may", dataset=tagger.dataset, held_out=1, seed=0, was_named=False)
    dataset = prepare_source(write_source(tmp_path, rare=80), tagger.store, image_size=16, ancestors=[ancestor])
    parent = tagger.network.model_copy(update={"is_inherited": True})
    grown, fresh = (
        perform(train_task(dataset, epochs=3, parent=each, **SHAPE), tagger.store) for each in (parent, None)
    )
    assert grown.accuracy > fresh.accuracy
