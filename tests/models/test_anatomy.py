"""Features and heat maps are found in a graph of any family."""

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from mocnn.api.network import Architecture
from mocnn.images.heatmap import heat_of, overlay
from mocnn.scores.runtime import open_runtime
from mocnn_trainer.exporters.anatomy import Anatomy
from mocnn_trainer.exporters.onnx import trace
from mocnn_trainer.exporters.reader import Reader
from mocnn_trainer.families.base import Blueprint, Classifier
from tests.support.backbones import EFFICIENTNET, VIT
from tests.support.specs import dense


def of_family(family, architecture, size=32):
    torch.manual_seed(0)
    return Classifier(Blueprint(family, architecture, size, classes=5))


def outputs(network, images):
    anatomy = Anatomy(trace(network, images.shape[1:]))
    runtime = open_runtime(Reader(anatomy, anatomy.features).graph.SerializeToString())
    names = [each.name for each in runtime.get_outputs()]
    return dict(zip(names, runtime.run(None, {"images": images}), strict=True))


def noise(size=32):
    return np.random.default_rng(0).random((3, 3, size, size), np.float32)


def pooled(*head):
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 8, 4, 4), nn.ReLU(), nn.AdaptiveAvgPool2d(1), *head)


@pytest.mark.parametrize(
    "network",
    [
        lambda: of_family("densenet", dense([1, 8, 1, 8])),
        lambda: of_family(
            "mobilenet", Architecture(blocks=[{"layers": 1, "width": 16, "expansion": 2, "kernelSize": 3}] * 2)
        ),
        lambda: of_family("pretrained", Architecture(variables={"backbone": EFFICIENTNET, "resolution": 96})),
        lambda: pooled(nn.Conv2d(8, 5, 1), nn.Flatten()),
    ],
    ids=["densenet", "mobilenet", "pretrained", "custom"],
)
def test_heat_maps_average_to_the_logits(network):
    found = outputs(network(), noise())
    assert found["heatmaps"].shape[-1] > 1
    assert found["heatmaps"].mean(axis=(2, 3)) == pytest.approx(found["logits"], abs=1e-4)


def test_a_transformers_heat_map_has_a_place_for_each_patch():
    network = of_family("pretrained", Architecture(variables={"backbone": VIT}), size=64)
    assert outputs(network, noise(64))["heatmaps"].shape == (3, 5, 4, 4)


@pytest.mark.parametrize(
    "network",
    [
        lambda: of_family("vgg9", None),
        lambda: pooled(nn.Flatten(), nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 5)),
        lambda: nn.Sequential(nn.Flatten(), nn.Linear(3 * 32**2, 16), nn.ReLU(), nn.Linear(16, 5)),
    ],
    ids=["no pool", "a head that is not linear", "no convolution"],
)
def test_other_forms_have_features_but_no_heat_maps(network):
    assert outputs(network(), noise()).keys() == {"logits", "is_blank", "features"}


def test_pixels_are_never_taken_for_features():
    assert outputs(nn.Sequential(nn.Flatten(), nn.Linear(3 * 32**2, 5)), noise()).keys() == {"logits", "is_blank"}


def test_the_heat_lies_where_the_evidence_is():
    network = pooled(nn.Flatten(), nn.Linear(8, 2, bias=False))
    with torch.no_grad():
        network[0].weight.fill_(1), network[0].bias.zero_(), network[-1].weight.copy_(torch.tensor([[0.0], [1.0]]))
    image = np.zeros((1, 3, 32, 32), np.float32)
    image[..., 4:8, 24:28] = 1
    assert np.argwhere(heat_of(outputs(network, image)["heatmaps"][0], answer=1)).tolist() == [[1, 6]]


@pytest.mark.parametrize(("fit", "row"), [("stretch", 37), ("pad", 25)])
def test_the_overlay_undoes_the_fitting_to_a_square(fit, row):
    heat = np.zeros((4, 4), np.uint8)
    heat[1, 2] = 255
    green = np.asarray(overlay(Image.new("RGB", (200, 100)), heat, fit))[..., 1]
    assert np.argwhere(green == green.max()).mean(axis=0) == pytest.approx([row, 125], abs=2)
