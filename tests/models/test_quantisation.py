"""The steps that let a network compute in int8, and the footprints that are predicted for its files."""

from collections import Counter
from functools import cache

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from mocnn.api.space import Space
from mocnn.documents import cards
from mocnn.documents.preprocessing import Preprocessing
from mocnn.exporters.quantisation import trials
from mocnn.exporters.quantisation.balance import balanced
from mocnn.exporters.quantisation.rounding import round_weights
from mocnn.exporters.quantisation.statistics import Statistics
from mocnn.families.base import FAMILIES
from mocnn.families.footprints import predict_shipped
from mocnn.families.pretrained import Variant
from mocnn.families.workload import workload
from mocnn.problems import SingleLabel
from mocnn.scores.runtime import open_runtime
from mocnn_trainer.exporters.activations import activation_bytes
from mocnn_trainer.exporters.onnx import Export, trace
from mocnn_trainer.families.base import Blueprint, Classifier
from mocnn_trainer.families.measure import measure_workload

V3, V4 = "mobilenetv3_small_100.lamb_in1k", "mobilenetv4_conv_small.e2400_r224_in1k"
CLASSES = ["glass", "metal", "paper", "plastic"]
IMAGES = np.random.default_rng(0).random((16, 3, 8, 8), np.float32).repeat(8, axis=2).repeat(8, axis=3)


def logits(content, images=IMAGES):
    return open_runtime(content).run(None, {"images": images})[0]


@cache
def exported(name):
    """A family or a backbone, whose batch norms have seen the images. Returns its files and their prediction."""
    torch.manual_seed(0)
    if name in FAMILIES:
        space = Space(family=name)
        blueprint = Blueprint(name, space.architecture([low for low, _ in space.bounds]), 64, len(CLASSES))
    else:
        variant = Variant(backbone=name, dropped_stages=5, resolution=64, width=0.625)
        blueprint = Blueprint("pretrained", variant.architecture, 64, len(CLASSES))
    model = Classifier(blueprint)
    for norm in (each for each in model.modules() if isinstance(each, nn.BatchNorm2d | nn.BatchNorm1d)):
        norm.momentum = 1
    model.train()(torch.from_numpy(IMAGES))
    export, preprocessing = Export(model, model.input_shape, CLASSES), Preprocessing.of(64, "stretch")
    export.add_raw(preprocessing)
    export.files[cards.INT8_ONNX] = next(trials(export.files[cards.ONNX], IMAGES)).content
    export.add_raw_int8(preprocessing)
    outline = FAMILIES[blueprint.family].outline(blueprint.architecture, 64)
    work = workload(outline) if outline else measure_workload(model, model.input_shape)
    return export.files, predict_shipped(model.measure(), CLASSES, work, None)


NETWORKS = [V3, V4, "densenet", "resnet", "mobilenet"]


@pytest.mark.parametrize("name", NETWORKS)
def test_balancing_changes_no_logit(name):
    content = exported(name)[0][cards.ONNX]
    np.testing.assert_allclose(logits(balanced(content, IMAGES)), logits(content), atol=2e-3)


@pytest.mark.parametrize("name", NETWORKS)
def test_the_files_stay_within_their_predicted_size(name):
    files, predicted = exported(name)
    assert (
        0.7 * predicted.float32.size < max(len(files[cards.ONNX]), len(files[cards.RAW_ONNX])) <= predicted.float32.size
    )
    assert 0.6 * predicted.int8.size < len(files[cards.RAW_INT8_ONNX]) <= predicted.int8.size


@pytest.mark.parametrize("name", NETWORKS)
def test_the_activations_stay_within_their_predicted_memory(name):
    files, predicted = exported(name)
    for file, footprint in ((cards.ONNX, predicted.float32), (cards.INT8_ONNX, predicted.int8)):
        assert 0.6 * footprint.memory < activation_bytes(onnx.load_from_string(files[file])) <= footprint.memory


def test_the_runtime_computes_a_relu_network_in_int8_from_end_to_end(tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "run.onnx"), 3
    onnxruntime.InferenceSession(exported(V4)[0][cards.INT8_ONNX], options)
    counts = Counter(node.op_type for node in onnx.load(tmp_path / "run.onnx").graph.node)
    assert counts["Conv"] == counts["Add"] == 0
    assert counts["QuantizeLinear"] == counts["DequantizeLinear"] == 1


def test_a_network_with_hardswish_keeps_its_quicker_float_convolutions():
    files, predicted = exported(V3)
    assert not predicted.quantises
    assert "QLinearConv" not in {node.op_type for node in onnx.load_from_string(files[cards.INT8_ONNX]).graph.node}


def test_channels_of_very_different_sizes_survive_int8():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU(), nn.Conv2d(16, 16, 3, groups=16), nn.Flatten())
    with torch.no_grad():
        for parameter in network[0].parameters():
            parameter[1:] /= 50
        network[2].weight[1:] *= 50
    content = trace(network, (3, 64, 64)).SerializeToString()
    expected = logits(content)
    assert np.std(logits(next(trials(content, IMAGES)).content) - expected) < 0.03 * expected.std()


def test_a_network_with_a_branch_gets_an_int8_file_that_runs():
    class Branching(nn.Sequential):
        def forward(self, images):
            maps = super().forward(images).flatten(1)
            return torch.cond(maps.sum() > -1e9, lambda each: each * 2, lambda each: each * 3, (maps,))

    torch.manual_seed(0)
    content = trace(Branching(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Conv2d(8, 4, 3)), (3, 64, 64)).SerializeToString()
    expected = logits(content)
    assert np.std(logits(next(trials(content, IMAGES)).content) - expected) < 0.05 * expected.std()


def test_matrix_products_compute_in_int8_beside_gelu():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(64, 128), nn.GELU(), nn.Linear(128, 8), nn.Flatten())
    content = trace(network, (3, 64, 64)).SerializeToString()
    quantised, expected = next(trials(content, IMAGES)), logits(content)
    assert quantised.int8_layers == 2
    assert np.std(logits(quantised.content) - expected) < 0.05 * expected.std()


@given(st.integers(0, 1000))
def test_rounding_with_compensation_beats_rounding_to_the_nearest_on_related_inputs(seed):
    rng = np.random.default_rng(seed)
    inputs = (rng.normal(size=(512, 6)) @ rng.normal(size=(6, 48)) + rng.normal(1, 0.1, (512, 48))).astype(np.float32)
    weights, seen = rng.normal(size=(24, 48)).astype(np.float32), Statistics()
    seen.add(inputs, channel_axis=1)
    levels, steps, shift = round_weights(weights, seen, 63)
    nearest = (weights / steps[:, None]).round()
    ours, plain = (inputs @ (each * steps[:, None] - weights).T for each in (levels, nearest))
    assert np.square(ours - shift).mean() < np.square(plain).mean() / 2


def test_a_changed_answer_costs_the_difference_of_the_two_probabilities():
    calibrated = np.array([[0.6, 0.4], [0.9, 0.1]])
    assert SingleLabel().expected_loss(calibrated, np.array([[0.45, 0.55], [0.6, 0.4]])) == pytest.approx(0.1)


def test_memory_counts_a_map_that_a_shortcut_holds():
    class Residual(nn.Sequential):
        def forward(self, images):
            return (images + super().forward(images)).mean(dim=(2, 3))

    block = Residual(nn.Conv2d(3, 12, 1), nn.ReLU(), nn.Conv2d(12, 12, 3, padding=1), nn.Conv2d(12, 3, 1))
    assert activation_bytes(trace(block, (3, 10, 10))) == 4 * 100 * (3 + 12 + 12)
