"""Every task that holds a GPU, on one."""

import time

import numpy as np
import pytest
import torch

from mocnn.api.network import Architecture
from mocnn.api.space import Space
from mocnn.documents.plan import Teacher
from mocnn.families.pretrained import Variant
from mocnn.tasks import BUILT_IN, Participate, SurveyNetworks, Train
from mocnn_trainer.training import data
from mocnn_trainer.training.data import Images
from mocnn_trainer.transfer.survey import Prober
from tests.gpu.conftest import tinted
from tests.support.backbones import EFFICIENTNET, VIT
from tests.support.federation import simulate
from tests.support.pictures import write_folder
from tests.support.tasks import context_for, interrupted, perform, prepare_source, train_task

MEAN_PRECISION = "meanAveragePrecision"
BLOCKS = {
    "densenet": {"growthRate": 8},
    "resnet": {"width": 8},
    "mobilenet": {"width": 8, "expansion": 2, "kernelSize": 3},
}


def test_these_are_all_the_tasks_that_hold_a_gpu():
    assert {task for task in BUILT_IN if task.takes_gpu} == {Train, SurveyNetworks, Participate}


def transferred(stocked, recipe="fineTune", backbone=EFFICIENTNET, dropped=2, width=1, **changes):
    _, dataset, assets = stocked
    variant = Variant(
        backbone=backbone, dropped_stages=dropped, resolution=40, width=width, fine_tune=recipe != "frozen"
    )
    shape = {"family": "pretrained", "architecture": variant.architecture, "asset": assets[backbone]}
    return train_task(dataset, recipe, 1 if recipe == "frozen" else 3, **shape | changes)


@pytest.mark.parametrize("family", BLOCKS)
def test_a_network_learns_from_scratch(stocked, gpu, family):
    shape = {"family": family, "architecture": Architecture(blocks=[{"layers": 1} | BLOCKS[family]] * 2)}
    task = train_task(stocked[1], "fast", 5, batch_size=16, augmentation="cropFlipErase", **shape)
    assert perform(task, stocked[0], gpu).accuracy > 0.6


@pytest.mark.parametrize("recipe", ["fast", "paperCandidate", "paper"])
def test_an_interrupted_training_resumes(stocked, gpu, recipe):
    network, stops = interrupted(train_task(stocked[1], recipe, 3, batch_size=16), stocked[0], 12, gpu)
    assert stops
    assert network.losses[-1] < network.losses[0]


def test_the_warm_up_is_told_apart_from_the_pace(stocked, gpu):
    network = perform(train_task(stocked[1], "fast", 4, batch_size=16), stocked[0], gpu)
    assert 0 < network.warm_up_seconds < network.train_seconds


def test_a_head_is_fitted_to_a_frozen_network_and_then_to_its_stored_features(stocked, gpu):
    first = perform(transferred(stocked, "frozen"), stocked[0], gpu)
    assert perform(transferred(stocked, "frozen", parent=first, held_out=0.5), stocked[0], gpu).accuracy > 0.6


@pytest.mark.parametrize("backbone", [EFFICIENTNET, VIT])
def test_a_pruned_network_is_cut_from_its_parent_and_taught_by_it(stocked, gpu, backbone):
    store, _, assets = stocked
    parent = perform(transferred(stocked, backbone=backbone, augmentation="cropFlipZoomTurnErase"), store, gpu)
    teacher = Teacher(architecture=parent.architecture, asset=assets[backbone], weights=parent.weights)
    child = transferred(
        stocked, backbone=backbone, width=0.5, parent=parent, teacher=teacher, augmentation="cropColour"
    )
    assert perform(child, store, gpu).accuracy > 0.6


@pytest.mark.parametrize("is_trained", [False, True])
def test_a_teacher_labels_the_unlabelled_images(stocked, gpu, photos, tmp_path, is_trained):
    pytest.importorskip("sklearn")
    store, _, assets = stocked
    more = write_folder(tmp_path / "more", tinted(30, start=300))
    stocked = store, prepare_source(photos, store, largest_size=32, fit="stretch", unlabelled=str(more)), assets
    strong = perform(transferred(stocked, "fineTune" if is_trained else "frozen"), store, gpu)
    weights = strong.weights if is_trained else None
    teacher = Teacher(architecture=strong.architecture, asset=assets[EFFICIENTNET], weights=weights)
    assert perform(transferred(stocked, teacher=teacher), store, gpu).lineage[-1].images > strong.lineage[-1].images


def survey_task(stocked):
    _, dataset, assets = stocked
    space = Space(backbones=[EFFICIENTNET], resolution={"min": 32, "max": 40}, widths=[0.5])
    settings = {"dataset_digest": dataset.digest, "assets": assets, "metric": "balancedAccuracy"}
    return SurveyNetworks(space=space, **settings)


def test_the_survey_finds_a_teacher(stocked, gpu):
    assert perform(survey_task(stocked), stocked[0], gpu).teacher


def test_a_probes_time_includes_what_the_gpu_had_yet_to_finish(stocked, gpu, monkeypatch):
    task = survey_task(stocked)
    prober = Prober(task, context_for(task, stocked[0], gpu))
    monkeypatch.setattr(torch.get_device_module(gpu), "synchronize", lambda: time.sleep(0.5))
    probe = next(prober._probe_all())
    assert probe.seconds_per_image * len(probe.features) >= 0.5


def test_images_that_do_not_fit_on_the_gpu_are_read_ahead_in_order(gpu, monkeypatch):
    monkeypatch.setattr(data, "_RESIDENT_SHARE", 0)
    pixels = np.arange(100, dtype=np.uint8).reshape(-1, 1, 1, 1).repeat(3, axis=3)
    batches = Images([pixels], np.arange(100), torch.device(gpu)).shuffled(8, "none", seed=0, epoch=0)
    inputs, labels = (torch.cat(each) for each in zip(*batches, strict=True))
    assert (255 * inputs[:, 0, 0, 0]).round().tolist() == labels.tolist()


@pytest.mark.parametrize("is_pretrained", [False, True])
def test_sites_train_a_classifier(stocked, gpu, photos, is_pretrained):
    store, _, assets = stocked
    settings = {"simulation": {"dataset": {"source": str(photos)}, "sites": 2}, "local": {"proximal": 0.01}}
    if is_pretrained:
        asset, model = assets[EFFICIENTNET], {"family": "pretrained", "variables": {"backbone": EFFICIENTNET}}
        settings |= {"model": model | {"imageSize": 32}, "asset": asset, "asset_file": store.root / asset.key}
    with simulate(device=gpu, **settings) as server:
        assert not all([server.play_round().undone for _ in range(2)])  # noqa: C419
        assert len(server.test(server.calibrate()[0])[0]) == 2


def test_sites_train_a_segmentation(gpu, tmp_path):
    pytest.importorskip("monai")
    from tests.support.volumes import write_cases

    sites = [{"name": "north", "dataset": {"source": str(write_cases(tmp_path / "north", count=3))}}]
    with simulate(device=gpu, sites=sites, model={"family": "unet"}, tuning={"agent": "none"}) as server:
        assert server.play_round().reward > 0


@pytest.fixture
def tagged(stocked, tmp_path):
    """The same store and assets, with a multi-label dataset that has unlabelled images."""
    pytest.importorskip("sklearn")
    from tests.support.tiles import tiled, write_tiles

    store, _, assets = stocked
    source, more = write_tiles(tmp_path / "tiles", *tiled(300)), write_folder(tmp_path / "more", tiled(30, seed=1)[0])
    return store, prepare_source(source, store, largest_size=32, fit="stretch", unlabelled=str(more)), assets


def test_several_labels_are_learnt_from_scratch(tagged, gpu):
    network = perform(train_task(tagged[1], "fast", 3, batch_size=16, metric=MEAN_PRECISION), tagged[0], gpu)
    assert network.losses[-1] < network.losses[0]


def test_a_teacher_of_several_labels_teaches_a_pruned_network(tagged, gpu):
    store, dataset, assets = tagged
    parent = perform(transferred(tagged, dropped=3, metric=MEAN_PRECISION), store, gpu)
    teacher = Teacher(architecture=parent.architecture, asset=assets[EFFICIENTNET], weights=parent.weights)
    child = transferred(tagged, dropped=3, width=0.5, parent=parent, teacher=teacher, metric=MEAN_PRECISION)
    assert perform(child, store, gpu).accuracy > dataset.baseline(MEAN_PRECISION) + 0.1


def test_the_survey_finds_a_teacher_of_several_labels(tagged, gpu):
    assert perform(survey_task(tagged).model_copy(update={"metric": MEAN_PRECISION}), tagged[0], gpu).teacher
