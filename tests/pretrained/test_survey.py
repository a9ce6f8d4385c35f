import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut

from mocnn.api.space import Space
from mocnn.api.training import kinds_of
from mocnn.families.pretrained import Variant
from mocnn.problems import SingleLabel
from mocnn.store import keys
from mocnn.tasks.survey import SurveyNetworks
from mocnn_trainer.families.pretrained import load_backbone
from mocnn_trainer.tasks import survey
from mocnn_trainer.transfer.features import FeatureCache
from mocnn_trainer.transfer.invariances import choose_augmentation
from mocnn_trainer.transfer.probes import RidgeProbe, standardise
from mocnn_trainer.transfer.survey import Prober
from tests.pretrained.conftest import shift_validation_labels
from tests.support.backbones import EFFICIENTNET, RESNET
from tests.support.devices import BEST
from tests.support.tasks import context_for

SPACE = Space(family="pretrained", backbones=[EFFICIENTNET, RESNET], resolution={"min": 32, "max": 56}, widths=[0.5, 1])


def surveyed(stocked, **changes):
    store, dataset, assets = stocked
    settings = {"metric": "accuracy"} | changes
    task = SurveyNetworks(space=SPACE, dataset_digest=dataset.digest, assets=assets, **settings)
    return survey.run(task, context_for(task, store, BEST if task.holds_gpu else "cpu"))


def test_every_point_gets_the_costs_of_its_real_network(stocked):
    built = surveyed(stocked).networks
    assert all(0.25 < each.probe_accuracy <= 1 and 0.25 < each.expected_accuracy <= 1 for each in built)

    some = built[::17]
    measured = surveyed(stocked, architectures=[each.architecture for each in some]).networks
    for quick, real in zip(some, measured, strict=True):
        assert quick.flops == real.flops
        assert quick.parameters == real.parameters
        amounts = [{kind: amount for kind, amount in (each.workload or {}).items() if amount} for each in (quick, real)]
        assert amounts[0] == amounts[1]


def test_a_network_that_would_drop_every_stage_is_left_out(stocked, monkeypatch):
    monkeypatch.setattr(
        "mocnn_trainer.transfer.surveyed.load_backbone", lambda *each: load_backbone(*each).without_last(4)
    )
    networks = surveyed(stocked).networks
    assert {Variant.of(each.architecture).dropped_stages for each in networks} == {0, 1, 2}


def test_only_a_fine_tuned_network_with_inverted_blocks_comes_narrower(stocked):
    variants = [Variant.of(each.architecture) for each in surveyed(stocked).networks]
    assert {(each.backbone, each.fine_tune) for each in variants if each.width < 1} == {(EFFICIENTNET, True)}


def test_the_teacher_owes_nothing_to_validation_labels_or_test_images(stocked):
    store, dataset, assets = stocked
    first = surveyed(stocked)
    shift_validation_labels(store, dataset)
    store.delete(keys.images(dataset.digest, "test"))
    second = surveyed(stocked)
    assert first.teacher == second.teacher
    assert [each.probe_accuracy for each in first.networks] == [each.probe_accuracy for each in second.networks]

    teacher = Variant.of(first.teacher)
    context = context_for(SurveyNetworks.model_construct(), store)
    features = FeatureCache(teacher, assets[teacher.backbone], dataset, context).load()
    assert len(features) == sum(dataset.counts["train"]) + sum(dataset.counts["validation"])


def test_with_no_time_every_backbone_is_still_probed_and_none_teaches(stocked):
    found = surveyed(stocked, seconds=0.001)
    assert found.teacher is None
    assert all(each.error or each.expected_accuracy for each in found.networks)


@pytest.mark.parametrize(("seconds", "cut_short_at"), [(0.001, 0.001), (600, None)])
def test_a_survey_says_if_more_time_would_widen_it(stocked, seconds, cut_short_at):
    assert surveyed(stocked, seconds=seconds).cut_short_at == cut_short_at


@pytest.mark.parametrize(("spent", "largest"), [(0, 224), (0.5, 160)])
def test_the_largest_side_is_probed_only_while_it_leaves_the_teacher_time(stocked, spent, largest):
    store, dataset, assets = stocked
    space = Space(backbones=[EFFICIENTNET], resolution={"min": 64, "max": 224}, widths=[1])
    task = SurveyNetworks(space=space, dataset_digest=dataset.digest, assets=assets, metric="accuracy", seconds=3600)
    prober = Prober(task, context_for(task, store, "cpu"))
    prober._began -= spent * task.seconds
    assert max(prober.run().scores[EFFICIENTNET]) == largest


@pytest.mark.parametrize("scene_size", [1, 5])
@pytest.mark.parametrize("change", [0, 1])
def test_one_solve_gives_the_answers_of_a_fit_without_each_scene(scene_size, change):
    generator, scenes = torch.Generator().manual_seed(0), torch.arange(90) // scene_size
    labels = scenes % 3
    features = torch.randn(90, 60, generator=generator) + 0.2 * torch.randn(3, 60, generator=generator)[labels]
    changed = features + change * torch.randn(90, 60, generator=generator)
    inputs, shown = standardise(features), (changed - features.mean(dim=0)) / features.std(dim=0, correction=0)
    expected = np.zeros(90)
    for rest, scene in LeaveOneGroupOut().split(inputs, groups=scenes):
        expected[scene] = Ridge(alpha=30).fit(inputs[rest], np.eye(3)[labels[rest]]).predict(shown[scene]).argmax(1)
    probe = RidgeProbe(features, labels, scenes, 3, "accuracy")
    assert (probe.outputs_for(changed) if change else probe.outputs).argmax(1).tolist() == expected.tolist()


def augmentation_for(images, labels):
    """The probe's features are a coarse grid of the image's colours."""

    def features(change=lambda images: images):
        return torch.nn.functional.adaptive_avg_pool2d(change(images), 2).flatten(1)

    probe = RidgeProbe(features(), labels, torch.arange(300), 3, "accuracy")
    return choose_augmentation(SingleLabel(), probe, labels, features)


def test_classes_that_differ_by_left_and_right_are_never_mirrored():
    images, labels = 0.5 * torch.rand(300, 3, 16, 16, generator=torch.manual_seed(0)), torch.arange(300) % 2
    images[labels == 0, :, :, :8] += 0.4
    images[labels == 1, :, :, 8:] += 0.4
    assert kinds_of(augmentation_for(images, labels)) & {"flip", "turn", "colour"} == {"colour"}


def test_classes_that_differ_by_brightness_keep_their_light():
    labels = torch.arange(300) % 3
    images = 0.1 * torch.rand(300, 3, 16, 16, generator=torch.manual_seed(0)) + 0.5 + 0.1 * labels.view(-1, 1, 1, 1)
    assert kinds_of(augmentation_for(images, labels)) == {"crop", "flip", "zoom", "turn"}
