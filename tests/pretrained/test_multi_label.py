"""Pretrained networks on images with several labels."""

import pytest
import torch

from mocnn.api.space import Space
from mocnn.api.training import kinds_of
from mocnn.documents.plan import Teacher
from mocnn.documents.suspects import Suspects
from mocnn.families.pretrained import Variant
from mocnn.store import DirectoryStore
from mocnn.store.weights import store_weights
from mocnn.tasks.labels import CheckLabels
from mocnn.tasks.survey import SurveyNetworks
from mocnn_trainer.families.pretrained import Head
from mocnn_trainer.transfer.probes import fit_head
from tests.support.backbones import EFFICIENTNET, random_weights
from tests.support.pictures import write_folder
from tests.support.tasks import perform, prepare_source, train_task
from tests.support.tiles import tiled, write_tiles

METRIC = "meanAveragePrecision"
FROZEN = Variant(backbone=EFFICIENTNET, dropped_stages=3, resolution=32, fine_tune=False)


@pytest.fixture(scope="module")
def tiles(tmp_path_factory):
    """A store, a dataset in it with some unlabelled images, and a backbone's random weights."""
    root = tmp_path_factory.mktemp("tiles")
    store, unlabelled = DirectoryStore(root / "store"), write_folder(root / "more", tiled(60, seed=1)[0])
    (root / EFFICIENTNET).write_bytes(random_weights(EFFICIENTNET))
    source = write_tiles(root / "source", *tiled(500))
    dataset = prepare_source(source, store, largest_size=32, fit="stretch", unlabelled=str(unlabelled))
    return store, dataset, store_weights(EFFICIENTNET, root / EFFICIENTNET, store)


def task_for(tiles, variant, **changes):
    _, dataset, asset = tiles
    recipe, epochs = ("fineTune", 4) if variant.fine_tune else ("frozen", 1)
    shape = {"family": "pretrained", "architecture": variant.architecture, "asset": asset, "metric": METRIC}
    return train_task(dataset, recipe, epochs, **shape, **changes)


def gain(tiles, task):
    store, dataset, _ = tiles
    return perform(task, store).accuracy - dataset.baseline(METRIC)


def test_a_frozen_head_learns(tiles):
    assert gain(tiles, task_for(tiles, FROZEN)) > 0.15


def test_a_class_that_the_heads_sample_lacks_stays_within_reach():
    features, head = torch.randn(1024, 64, generator=torch.manual_seed(0)), Head(64, 3)
    fit_head(head, features, (features[:, :3] > torch.tensor([0, 1, 9])).byte(), METRIC)
    assert head.linear.bias[2] > -9


def test_a_pruned_student_learns_from_a_teacher_and_unlabelled_images(tiles):
    student = FROZEN.model_copy(update={"fine_tune": True, "width": 0.5})
    teacher = Teacher(architecture=FROZEN.architecture, asset=tiles[2])
    assert gain(tiles, task_for(tiles, student, teacher=teacher)) > 0.15


@pytest.fixture(scope="module")
def survey(tiles):
    store, dataset, asset = tiles
    space = Space.model_validate(
        {"family": "pretrained", "backbones": [EFFICIENTNET], "resolution": {"min": 32, "max": 32}}
    )
    task = SurveyNetworks(dataset_digest=dataset.digest, space=space, assets={EFFICIENTNET: asset}, metric=METRIC)
    return perform(task, store)


def test_the_surveys_probes_beat_the_baseline(tiles, survey):
    assert max(each.probe_accuracy for each in survey.networks) > tiles[1].baseline(METRIC) + 0.15


def test_the_survey_never_chooses_close_crops(survey):
    assert "zoom" not in kinds_of(survey.augmentation)


def test_a_teachers_features_doubt_one_class_of_an_image_at_a_time(tiles):
    store, _, asset = tiles
    judge = Teacher(architecture=FROZEN.architecture, asset=asset)
    check = perform(CheckLabels(shape=task_for(tiles, FROZEN).plan.shape, judge=judge, seconds=600), store)
    pairs = {(each.label, each.answer) for each in store.load(check.file.key, Suspects).images}
    assert pairs == {pair for name in "abcd" for pair in ((name, f"no {name}"), (f"no {name}", name))}
