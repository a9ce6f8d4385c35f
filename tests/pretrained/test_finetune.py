import numpy as np
import pytest
import safetensors.torch
import torch

from mocnn.documents import cards
from mocnn.documents.plan import Teacher
from mocnn.families.pretrained import Variant
from mocnn.library.predictor import Predictor
from mocnn.store import keys
from mocnn_trainer.training.data import Images
from mocnn_trainer.transfer.crops import Crops
from mocnn_trainer.transfer.features import Extractor
from tests.pretrained.conftest import shift_validation_labels
from tests.support.backbones import EFFICIENTNET, RESNET
from tests.support.devices import BEST
from tests.support.pictures import digits, encode
from tests.support.tasks import (
    interrupted,
    perform,
    publish_task,
    train_task,
)


def task_for(stocked, *, fine_tune=True, taught=False, epochs=3, resolution=32, width=1, dropped=3, **changes):
    _, dataset, assets = stocked
    network = Variant(
        backbone=EFFICIENTNET, dropped_stages=dropped, resolution=resolution, fine_tune=fine_tune, width=width
    )
    teacher = Variant(backbone=RESNET, dropped_stages=1, resolution=48, fine_tune=False)
    return train_task(
        dataset,
        "fineTune" if fine_tune else "frozen",
        epochs if fine_tune else min(epochs, 1),
        family="pretrained",
        architecture=network.architecture,
        asset=assets[EFFICIENTNET],
        **{"teacher": Teacher(architecture=teacher.architecture, asset=assets[RESNET]) if taught else None} | changes,
    )


def fit(stocked, device=BEST, **settings):
    return perform(task_for(stocked, **settings), stocked[0], device)


def tensors(stocked, network):
    return safetensors.torch.load(stocked[0].read(network.weights.key))


@pytest.mark.parametrize("settings", [{"fine_tune": False}, {}, {"taught": True, "metric": "balancedAccuracy"}])
def test_a_candidate_learns_from_training_labels_alone(stocked, settings):
    store, dataset, _ = stocked
    store.delete(keys.images(dataset.digest, "test"))
    first = fit(stocked, "cpu", epochs=5, **settings)  # a GPU never gives the same weights twice
    assert first.accuracy > 0.7  # from random weights, where chance is 0.25

    shift_validation_labels(store, dataset)
    second = fit(stocked, "cpu", epochs=5, **settings)
    assert first.weights == second.weights
    assert second.accuracy < 0.3


def test_a_teacher_changes_the_weights_but_not_the_cost(stocked):
    plain, taught = (fit(stocked, taught=each) for each in (False, True))
    assert plain.weights != taught.weights
    assert plain.flops == taught.flops
    assert tensors(stocked, plain).keys() - {"features"} == tensors(stocked, taught).keys()


@pytest.mark.parametrize("settings", [{"taught": True}, {"width": 0.5}], ids=str)
def test_an_interrupted_training_ends_with_the_same_weights(stocked, settings):
    whole = fit(stocked, "cpu", **settings)
    resumed, stops = interrupted(task_for(stocked, **settings), stocked[0], every=30)
    assert stops
    assert resumed.weights == whole.weights


def test_a_frozen_pick_reuses_its_candidates_features(stocked, monkeypatch):
    parent = fit(stocked, fine_tune=False)
    monkeypatch.delattr(Extractor, "last")
    assert fit(stocked, fine_tune=False, parent=parent, held_out=0.5).lineage[-1].images > parent.lineage[-1].images


def test_a_frozen_networks_backbone_is_not_stored_again(stocked):
    assert not [name for name in tensors(stocked, fit(stocked, fine_tune=False)) if "conv" in name]


def test_a_head_that_was_fitted_on_a_sample_says_so_on_its_card(stocked):
    task = task_for(stocked, fine_tune=False, epochs=0.25)
    card = perform(publish_task(task, perform(task, stocked[0])), stocked[0])
    assert "only 25% of the images" in card.notes[-1]
    assert not [each for each in stocked[0].entries(keys.DATASETS) if "features" in each.key]  # a sample is never kept


@pytest.mark.parametrize("fine_tune", [False, True])
def test_a_card_says_what_its_network_grew_from(stocked, fine_tune):
    parent = fit(stocked, fine_tune=fine_tune, taught=fine_tune)
    task = task_for(stocked, fine_tune=fine_tune, epochs=5, parent=parent, held_out=0.5)
    card = perform(publish_task(task, perform(task, stocked[0])), stocked[0])
    assert card.test_accuracy > 0.7
    assert card.asset == stocked[2][EFFICIENTNET]
    assert card.teacher == (stocked[2][RESNET] if fine_tune else None)
    assert card.grew_from == parent.lineage
    assert card.validation_accuracy == parent.accuracy


def test_a_network_of_more_pixels_than_its_images_is_given_no_sharper_ones_when_it_is_used(stocked):
    store, dataset, _ = stocked
    training = task_for(stocked, fine_tune=False, resolution=4 * dataset.image_size)
    task = publish_task(training, perform(training, store))
    card = perform(task, store)
    predictor = Predictor(store.root / keys.model_file(keys.card(task.key), card.weights_digest, cards.ONNX))
    assert predictor.preprocessing.image_size == dataset.image_size
    assert predictor.probabilities(encode(digits(0)[0].resize((500, 500)))).argmax() == 0


@pytest.mark.parametrize(("augmentation", "mirrors"), [("none", False), ("crop", False), ("cropFlip", True)])
def test_images_are_mirrored_only_when_asked(augmentation, mirrors):
    brightening = np.broadcast_to(np.arange(0, 240, 5, dtype=np.uint8)[None, None, :, None], (64, 48, 48, 3))
    images = Images([brightening], np.zeros(64, np.int64), torch.device("cpu"))
    batches = list(Crops(images, 32, 8, augmentation, seed=0, epochs=1).epoch(0, 0))
    inputs, served = (torch.cat(each) for each in zip(*batches, strict=True))
    assert sorted(served.tolist()) == list(range(64))
    assert bool((inputs[:, 0, 0, 0] > inputs[:, 0, 0, -1]).any()) == mirrors
