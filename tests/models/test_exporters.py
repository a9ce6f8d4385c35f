"""Each kind of network converts, and a conversion that is broken is refused."""

from functools import cache

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from mocnn.api.errors import MocnnError
from mocnn.api.network import Architecture
from mocnn.exporters import EXPORTERS
from mocnn.exporters.base import Network
from mocnn.exporters.samples import Samples
from mocnn_trainer.exporters.onnx import trace
from mocnn_trainer.families.base import Blueprint, Classifier
from tests.support.backbones import RESNET, VIT


def pretrained(backbone, side=48, **variables):
    return Blueprint("pretrained", Architecture(variables={"backbone": backbone, **variables}), side, 3)


def from_scratch(family, side, **block):
    return Blueprint(family, Architecture(blocks=[{"layers": 2, **block}] * 2), side, 3)


NETWORKS = {
    "pruned MobileNetV3": pretrained("mobilenetv3_small_100.lamb_in1k", droppedStages=7, width=0.625),
    "MobileNetV4": pretrained("mobilenetv4_conv_small.e2400_r224_in1k", droppedStages=9),
    "ConvNeXt": pretrained("convnext_tiny.fb_in22k_ft_in1k", droppedStages=18),
    "one that enlarges its images": pretrained(RESNET, side=28, resolution=56),
    "DenseNet": from_scratch("densenet", 30, growthRate=6),
    "ResNet": from_scratch("resnet", 160, width=16),
    "MobileNet": from_scratch("mobilenet", 33, width=16, expansion=3, kernelSize=5),
}


class Assorted(nn.Module):
    """What a custom model may use, and no built-in one does."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 8, (3, 5), stride=(2, 1), padding=(2, 4), dilation=2)
        self.grouped = nn.Conv2d(8, 8, 3, padding=1, groups=2)
        self.head = nn.Linear(8 * 6 * 10, 3)

    def forward(self, images):
        left, right = functional.max_pool2d(self.stem(images) - 1, 3, 2, 1).split([3, 5], dim=1)
        maps = torch.cat([functional.leaky_relu(right, 0.2), (1 - left).clamp(0.5, 2.0)], dim=1)
        maps = functional.gelu(self.grouped(functional.pad(maps, (1, 0, 0, 2))), approximate="tanh")
        maps = functional.avg_pool2d(maps * maps.amax(1, keepdim=True).sigmoid(), 3, 1, 1)
        maps = functional.interpolate(maps / maps.norm(dim=(2, 3), keepdim=True), scale_factor=2).softmax(1)
        return self.head(100 * maps[:, :, 1:13:2, 2:12].flatten(1))


class Cumulative(nn.Module):
    def forward(self, images):
        return images.cumsum(2).mean((2, 3))


def network_of(model, side):
    """Its norms have weights and statistics of their own, as they would after training."""
    squares = Samples.made_up(side).squares
    with torch.no_grad():
        for weights in (each for each in model.parameters() if each.ndim == 1):
            weights += 0.1 * torch.randn_like(weights)
        for _ in range(30):
            model.train()(torch.tensor(squares).permute(0, 3, 1, 2) / 255)
    return Network(trace(model, (3, side, side)).SerializeToString(), ["cat", "dog", "bird"], squares)


@cache
def built(name):
    torch.manual_seed(0)
    model = Classifier(NETWORKS.get(name) or pretrained(VIT, droppedStages=4))
    return network_of(model, model.input_shape[-1])


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_keeps_its_logits_in_every_format(name):
    network = built(name)
    for exporter in EXPORTERS.values():
        _, logits = exporter.export(network)
        spread = np.ptp(network.logits, axis=0).max()
        assert np.abs(logits - network.logits).mean() < spread * (0.1 if exporter.quantises else 1e-4), exporter.name


def test_litert_takes_a_vision_transformer():
    _, logits = EXPORTERS["litert"].export(built("transformer"))
    np.testing.assert_allclose(logits, built("transformer").logits, atol=1e-4)


def test_ncnn_refuses_a_vision_transformer_by_its_layers():
    with pytest.raises(MocnnError, match="NCNN has no layer for"):
        EXPORTERS["ncnn"].export(built("transformer"))


def test_litert_takes_the_operators_of_a_custom_model():
    torch.manual_seed(0)
    network = network_of(Assorted(), 24)
    np.testing.assert_allclose(EXPORTERS["litert"].export(network)[1], network.logits, atol=1e-4)


def test_litert_names_an_operator_that_it_lacks():
    with pytest.raises(MocnnError, match="CumSum"):
        EXPORTERS["litert"].export(network_of(Cumulative(), 24))


@pytest.mark.parametrize("name", ["litert", "litert-int8"])
def test_a_wrong_translation_is_refused(name, monkeypatch):
    monkeypatch.setattr("mocnn.exporters.tflite.fusion._ACTIVATIONS", {"Relu": "NONE"})
    with pytest.raises(MocnnError) as refusal:
        EXPORTERS[name].export(built("DenseNet"))
    assert refusal.value.reason == "ExportMismatch"
