"""Networks that are cut from larger ones, and those that are taught by trained ones."""

import numpy as np
import pytest
import torch

from mocnn.api.errors import InputError
from mocnn.documents import cards
from mocnn.documents.plan import Teacher
from mocnn.families.pretrained import Variant
from mocnn.library.predictor import Predictor
from mocnn.store import keys
from mocnn.store.weights import store_weights
from mocnn_trainer.families.pretrained import load_backbone
from mocnn_trainer.loading import load_model
from mocnn_trainer.training.data import Images
from mocnn_trainer.transfer import features
from mocnn_trainer.transfer.crops import Crops
from mocnn_trainer.transfer.features import Extractor
from mocnn_trainer.transfer.width import projection_of, prune
from tests.pretrained.test_finetune import fit, task_for, tensors
from tests.support.backbones import EFFICIENTNET, VIT, random_weights
from tests.support.pictures import class_files, write_folder
from tests.support.tasks import context_for, perform, prepare_source, publish_task, train_task


def published(task, store):
    """Returns the model's folder, with its card."""
    publish = publish_task(task, perform(task, store))
    card = perform(publish, store)
    folder = (store.root / keys.model_file(keys.card(publish.key), card.weights_digest, cards.ONNX)).parent
    (folder / cards.CARD).write_bytes(card.to_bytes())
    return folder, card


@pytest.mark.parametrize(
    "name",
    ["mobilenetv3_small_100.lamb_in1k", "mobilenetv4_conv_small.e2400_r224_in1k", "test_convnext.r160_in1k", VIT],
)
def test_pruning_finds_the_channels_that_do_nothing(name):
    torch.manual_seed(0)
    backbone, images = load_backbone(name, None), torch.randn(64, 3, 64, 64)
    with torch.no_grad():
        for _ in range(30):
            backbone.stages.train()(images[:8])
        for projection in filter(None, map(projection_of, backbone.stages)):
            projection.weight[:, ::2] = 0
        for gate in (each for each in backbone.stages.modules() if hasattr(each, "conv_reduce")):
            gate.conv_reduce.weight.zero_()
        before = backbone.stages.eval()(images)
        prune(backbone.stages, (shape := backbone.narrowed(0.625)).stages, images)
        torch.testing.assert_close(shape.stages.eval()(images), before, atol=1e-3, rtol=1e-3)


def test_a_block_that_is_as_wide_inside_as_outside_is_pruned_further():
    backbone, images = load_backbone("test_convnext.r160_in1k", None), torch.randn(16, 3, 64, 64)
    parent, child = backbone.narrowed(0.25).stages, backbone.narrowed(0.125).stages
    prune(parent, child, images)
    assert child(images).isfinite().all()


def test_a_frozen_network_cannot_be_pruned(stocked):
    with pytest.raises(InputError, match="has to be fine-tuned"):
        fit(stocked, fine_tune=False, width=0.5)


def test_a_smaller_network_starts_from_its_parents_weights(stocked):
    parent = fit(stocked, dropped=0, resolution=48)
    child = fit(stocked, dropped=1, parent=parent, epochs=0.1, learning_rate=1e-9)
    first, second = (tensors(stocked, each)["network.stages.4.0.conv_pw.weight"] for each in (parent, child))
    torch.testing.assert_close(second, first)


def test_a_network_is_not_judged_against_a_parent_of_another_shape(stocked):
    assert fit(stocked, dropped=1, width=0.5, parent=fit(stocked, dropped=0)).parent_accuracy is None


def test_a_pruned_model_is_rebuilt_from_its_card(stocked):
    parent = fit(stocked, dropped=0, width=0.75)
    folder, card = published(task_for(stocked, dropped=1, width=0.5, parent=parent, epochs=5), stocked[0])
    assert card.test_accuracy > 0.7
    assert load_model(folder).network.measure() == (card.flops, card.parameters)


def test_a_trained_network_teaches_without_seeing_the_images_again(stocked, monkeypatch):
    strong = fit(stocked, dropped=0, epochs=5)
    teacher = Teacher(architecture=strong.architecture, asset=stocked[2][EFFICIENTNET], weights=strong.weights)
    monkeypatch.delattr("mocnn_trainer.transfer.distillation.Extractor")
    assert fit(stocked, teacher=teacher, epochs=5).accuracy > 0.7


def test_a_network_that_trained_on_validation_images_cannot_teach(stocked):
    assert not fit(stocked, held_out=0.5).can_teach


@pytest.mark.parametrize("is_trained", [False, True])
def test_a_student_also_trains_on_the_unlabelled_images(stocked, tmp_path, is_trained):
    store, _, assets = stocked
    files = class_files("abcd", count=90)
    more = write_folder(tmp_path / "more", {name.replace("/", "-"): content for name, content in files.items()})
    dataset = prepare_source(tmp_path / "digits", store, largest_size=64, fit="stretch", unlabelled=str(more))
    stocked, settings = (store, dataset, assets), {"taught": True}
    if is_trained:
        strong = fit(stocked, dropped=0, epochs=5)
        settings = {
            "teacher": Teacher(architecture=strong.architecture, asset=assets[EFFICIENTNET], weights=strong.weights)
        }
    student = fit(stocked, epochs=5, **settings)
    assert student.lineage[-1].images == sum(dataset.counts["train"]) + dataset.unlabelled > 250
    assert student.accuracy > 0.7


@pytest.fixture
def transformer(stocked, tmp_path):
    (tmp_path / VIT).write_bytes(random_weights(VIT))
    return store_weights(VIT, tmp_path / VIT, stocked[0])


def test_a_transformer_is_pruned_fine_tuned_and_exported(stocked, transformer):
    shape = Variant(backbone=VIT, dropped_stages=2, resolution=40, width=0.5).architecture
    task = train_task(stocked[1], "fineTune", 5, family="pretrained", architecture=shape, asset=transformer)
    folder, card = published(task, stocked[0])
    assert card.test_accuracy > 0.6
    assert Predictor(folder / cards.ONNX).preprocessing == card.preprocessing


def test_int8_features_are_close_to_float_ones(stocked, transformer, monkeypatch):
    store, dataset, _ = stocked
    context = context_for(task_for(stocked), store)
    images = Images.load(dataset.digest, ["train"], context, torch.device("cpu"))
    extractor = Extractor(load_backbone(VIT, store.root / transformer.key), context)
    monkeypatch.setattr(features, "inference_precision", lambda _: None)
    exact = extractor.last(images, torch.arange(100), 48)
    monkeypatch.setattr(features, "_INT8_IMAGES", 0)
    monkeypatch.setattr(features, "_INT8_WEIGHTS", 0)
    assert 0 < (extractor.last(images, torch.arange(100), 48) - exact).norm() < 0.05 * exact.norm()


def test_the_resolution_rises_to_the_networks_own():
    images = Images([np.zeros((64, 32, 32, 3), np.uint8)], np.zeros(64, np.int64), torch.device("cpu"))
    crops = Crops(images, 168, 8, "cropFlipZoomColourTurn", seed=0, epochs=2)
    sides = [inputs.shape[-1] for epoch in range(2) for inputs, _ in crops.epoch(epoch, 0)]
    assert sides == sorted(sides)
    assert sides[0] < 120
    assert sides[-4:] == [168] * 4


def test_a_hurried_training_gets_its_full_resolution_early():
    images = Images([np.zeros((64, 32, 32, 3), np.uint8)], np.zeros(64, np.int64), torch.device("cpu"))
    inputs, _ = next(Crops(images, 168, 8, "crop", seed=0, epochs=20, hurried=lambda: 0.8).epoch(0, 0))
    assert inputs.shape[-1] == 168


def test_the_licence_note_covers_the_teacher_and_imagenet(stocked):
    for asset in stocked[2].values():
        asset.licence = "apache-2.0"
    _, card = published(task_for(stocked, taught=True, epochs=1), stocked[0])
    assert all(name in card.licence for name in (*stocked[2], "ImageNet"))
