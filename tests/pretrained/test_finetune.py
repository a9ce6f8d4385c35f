import itertools

import numpy as np
import pytest
import torch

from mocnn.api.errors import BlockedError
from mocnn.api.training import FinalTraining, Training
from mocnn.families.pretrained import Variant
from mocnn.store import keys
from mocnn.tasks.candidate import TrainCandidate
from mocnn.tasks.model import TrainModel
from mocnn.tasks.train import Teacher
from mocnn_trainer.recipes import finetune
from mocnn_trainer.tasks.model import train_model
from mocnn_trainer.training.data import Images
from mocnn_trainer.transfer.crops import Crops
from mocnn_trainer.transfer.features import Extractor
from tests.support.backbones import EFFICIENTNET, RESNET
from tests.support.tasks import context_for


def task_for(stocked, *, final=False, fine_tune=True, taught=False, **changes):
    _, dataset, assets = stocked
    network = Variant(backbone=EFFICIENTNET, dropped_stages=3, resolution=32, fine_tune=fine_tune)
    teacher = Variant(backbone=RESNET, dropped_stages=1, resolution=48, fine_tune=False)
    return (TrainModel if final else TrainCandidate)(
        dataset_digest=dataset.digest,
        family="pretrained",
        architecture=network.architecture,
        asset=assets[EFFICIENTNET],
        teacher=Teacher(architecture=teacher.architecture, asset=assets[RESNET]) if taught else None,
        recipe=FinalTraining(recipe="fast") if final else Training(),
        **{"epochs": 3, "metric": "accuracy", "seed": 0} | changes,
    )


def fit(stocked, task, context=None):
    store, dataset, _ = stocked
    function = finetune.fit_model if isinstance(task, TrainModel) else finetune.fit_candidate
    return function(task, dataset, context or context_for(task, store))


def same_weights(one, other):
    return all(map(torch.equal, one.model.state_dict().values(), other.model.state_dict().values()))


@pytest.mark.parametrize("settings", [{"fine_tune": False}, {}, {"taught": True, "metric": "balancedAccuracy"}])
def test_a_candidate_learns_from_training_labels_alone(stocked, settings):
    store, dataset, _ = stocked
    store.delete(keys.images(dataset.digest, "test"))
    first = fit(stocked, task := task_for(stocked, epochs=5, **settings))
    assert first.accuracy > 0.7  # from random weights, where chance is 0.25

    labels = store.fetch(keys.labels(dataset.digest, "validation"), store.scratch)
    np.save(labels, (np.load(labels) + 1) % 4)
    second = fit(stocked, task)
    assert same_weights(first, second)
    assert second.accuracy < 0.3


def test_a_teacher_changes_the_weights_but_not_the_cost(stocked):
    plain, taught = (fit(stocked, task_for(stocked, taught=each)) for each in (False, True))
    assert not same_weights(plain, taught)
    assert plain.model.measure() == taught.model.measure()
    assert plain.model.state_dict().keys() == taught.model.state_dict().keys()


def test_an_interrupted_training_ends_with_the_same_weights(stocked):
    store, task = stocked[0], task_for(stocked, taught=True)
    whole = fit(stocked, task)
    for stops in range(20):
        context, beats = context_for(task, store), itertools.count()
        context.stopping.is_set = lambda beats=beats: next(beats) >= 20
        try:
            resumed = fit(stocked, task, context)
        except BlockedError:
            assert store.read(context.checkpoint_key)
        else:
            assert stops
            break
    assert same_weights(whole, resumed)
    assert (whole.losses, whole.accuracies) == (resumed.losses, resumed.accuracies)


def test_a_frozen_model_reuses_its_candidates_features(stocked, monkeypatch):
    fit(stocked, task_for(stocked, fine_tune=False))
    monkeypatch.delattr(Extractor, "last")
    assert fit(stocked, task_for(stocked, fine_tune=False, final=True)).held_out


@pytest.mark.parametrize("fine_tune", [False, True])
def test_with_no_time_there_is_still_a_network(stocked, fine_tune):
    store = stocked[0]
    fitted = fit(stocked, task_for(stocked, fine_tune=fine_tune, epochs=1000, seconds=0.001))
    assert len(fitted.losses) == 1
    assert fitted.accuracy > 0.5
    assert not [each for each in store.entries(keys.DATASETS) if "features" in each.key]  # a sample is never kept


@pytest.mark.parametrize("fine_tune", [False, True])
def test_a_model_is_exported_with_its_provenance(stocked, fine_tune):
    task = task_for(stocked, final=True, fine_tune=fine_tune, taught=fine_tune, epochs=5)
    card = train_model(task, context_for(task, stocked[0]))
    assert card.test_accuracy > 0.7
    assert card.asset == stocked[2][EFFICIENTNET]
    assert (card.preprocessing.image_size, card.preprocessing.fit) == (32, "stretch")


@pytest.mark.parametrize(("augmentation", "mirrors"), [("none", False), ("crop", False), ("cropFlip", True)])
def test_images_are_mirrored_only_when_asked(augmentation, mirrors):
    brightening = np.broadcast_to(np.arange(0, 240, 5, dtype=np.uint8)[None, None, :, None], (64, 48, 48, 3))
    images = Images([brightening], np.zeros(64, np.int64), torch.device("cpu"))
    rows = torch.arange(0, 64, 2)
    batches = list(Crops(images, rows, 32, 8, augmentation, seed=0).epoch(0, 0))
    inputs, served = (torch.cat(each) for each in zip(*batches, strict=True))
    assert sorted(served.tolist()) == rows.tolist()
    assert bool((inputs[:, 0, 0, 0] > inputs[:, 0, 0, -1]).any()) == mirrors
