"""What the trainer carries over from an earlier search: features, probes and weights."""

import pytest
import torch

from mocnn.documents.origin import Ancestor
from mocnn.documents.plan import Teacher
from mocnn.families.pretrained import Variant
from mocnn_trainer.families.base import Classifier
from mocnn_trainer.training.run import Run
from mocnn_trainer.training.weights import load_weights
from mocnn_trainer.transfer.distillation import teacher_features
from mocnn_trainer.transfer.features import FeatureCache
from tests.pretrained.test_survey import surveyed
from tests.support.backbones import EFFICIENTNET
from tests.support.pictures import class_files, write_folder
from tests.support.tasks import context_for, perform, prepare_source, train_task


@pytest.fixture
def restocked(stocked, tmp_path):
    """The same, with a fifth class."""
    store, dataset, assets = stocked
    source = write_folder(tmp_path / "more", class_files("abcde", count=60))
    ancestor = Ancestor(name="may", dataset=dataset, held_out=1, seed=0, was_named=False)
    return store, prepare_source(source, store, largest_size=64, fit="stretch", ancestors=[ancestor]), assets


def cache_of(stocked, survey):
    store, dataset, assets = stocked
    variant = Variant.of(survey.teacher)
    return FeatureCache(variant, assets[variant.backbone], dataset, context_for(train_task(dataset), store))


def test_only_new_images_need_their_features_computed(stocked, restocked):
    earlier = surveyed(stocked)
    _, rows = cache_of(restocked, earlier).inherited(cache_of(stocked, earlier).load().shape[1])
    assert len(rows) == sum(restocked[1].counts[split][4] for split in ("train", "validation"))


def test_features_that_are_carried_over_are_those_of_the_right_images(stocked, restocked):
    (store, dataset, assets), earlier = restocked, surveyed(stocked)
    teacher = Teacher(architecture=earlier.teacher, asset=assets[Variant.of(earlier.teacher).backbone])
    carried, rows = cache_of(restocked, earlier).inherited(cache_of(stocked, earlier).load().shape[1])
    computed = teacher_features(teacher, dataset, context_for(train_task(dataset), store))
    carried[rows] = computed[rows]
    assert torch.cdist(carried, computed).argmin(dim=1).tolist() == list(range(len(computed)))


def test_a_retrainings_survey_probes_nothing_and_counts_the_new_head(stocked, restocked):
    earlier = surveyed(stocked)
    survey = surveyed(restocked, earlier=earlier.model_copy(update={"networks": []}))
    assert (survey.scores, survey.teacher) == (earlier.scores, earlier.teacher)
    assert all(new.flops > old.flops for new, old in zip(survey.networks, earlier.networks, strict=True))


def test_a_network_of_more_classes_starts_from_its_ancestors_backbone(stocked, restocked):
    store, dataset, assets = stocked
    architecture = Variant(backbone=EFFICIENTNET, resolution=32, width=0.5, dropped_stages=2).architecture
    shape = {"family": "pretrained", "architecture": architecture, "asset": assets[EFFICIENTNET]}
    first = train_task(dataset, "fineTune", **shape)
    ancestor = perform(first, store).model_copy(update={"is_inherited": True})
    model = Classifier.of(first.plan.shape, dataset, context := context_for(first, store))
    load_weights(model, ancestor.weights, context)

    second = train_task(restocked[1], "fineTune", parent=ancestor, **shape)
    start = Run(second, context_for(second, store)).model
    torch.testing.assert_close(start.network.stages.state_dict(), model.network.stages.state_dict())
    assert len(perform(second, store).lineage) == 2
