import shutil

import pytest
import torch

from mocnn.api.errors import InputError
from mocnn.api.network import Architecture
from mocnn.documents.assets import Asset
from mocnn.documents.cards import FetchedCard
from mocnn.documents.preprocessing import Preprocessing, VolumePreprocessing
from mocnn.families.base import FAMILIES
from mocnn.scores.runtime import open_runtime
from mocnn_trainer.exporters.onnx import Export
from mocnn_trainer.families import custom
from mocnn_trainer.families.base import Blueprint, Classifier
from mocnn_trainer.loading import load_model
from tests.support.pictures import write_folder
from tests.support.tasks import context_for, perform, train_task

CODE = """\
from torch import nn

def build(*, classes, image_size, width):
    return nn.Sequential(nn.Flatten(), nn.Linear(3 * image_size**2, width), nn.ReLU(), nn.Linear(width, classes))
"""


def assert_as_onnx(model, folder):
    runtime = open_runtime((folder / "model.onnx").read_bytes())
    images = torch.rand(2, *runtime.get_inputs()[0].shape[1:])
    assert model(images).detach().numpy() == pytest.approx(runtime.run(None, {"images": images.numpy()})[0], abs=1e-3)


def test_a_loaded_model_is_calibrated_as_its_onnx_file_is(trained):
    assert abs(trained.card.calibration.temperature - 1) > 0.1
    assert_as_onnx(load_model(str(trained.folder)), trained.folder)


def test_a_custom_model_loads_from_the_code_in_its_folder(trained, tmp_path):
    code = write_folder(tmp_path / "code", {"nets.py": CODE.encode()}) / "nets.py"
    asset = custom.fetch(f"{code}:build", context_for(trained.training, trained.store))
    changes = {"family": "custom", "architecture": Architecture(variables={"width": 8}), "asset": asset}
    training = train_task(trained.dataset, **changes)
    folder = trained.fetch(
        trained.publish(shape=training.plan.shape, network=perform(training, trained.store)), tmp_path / "mine"
    )
    shutil.rmtree(code.parent)
    with pytest.raises(InputError, match="trust_code"):
        load_model(folder)
    assert_as_onnx(load_model(folder, trust_code=True), folder)


@pytest.mark.parametrize(
    ("blueprint", "shape", "preprocessing"),
    [
        (
            Blueprint(
                "pretrained",
                Architecture(variables={"droppedStages": 9, "resolution": 32}),
                64,
                2,
                asset=Asset(name="mobilenetv3_small_100.lamb_in1k", digest="0", key="assets/0/gone.safetensors"),
            ),
            (3, 32, 32),
            Preprocessing.of(32, "stretch"),
        ),
        (Blueprint("unet", None, 32, 2, 2), (2, 32, 32, 32), VolumePreprocessing(spacing=[1] * 3, patch_size=[32] * 3)),
    ],
    ids=["pretrained", "unet"],
)
def test_other_families_load_from_their_folder_alone(blueprint, shape, preprocessing, tmp_path, monkeypatch):
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("It went to the network."))
    network = blueprint.build() if FAMILIES[blueprint.family].segments else Classifier(blueprint)
    described = {"family": blueprint.family, "architecture": blueprint.architecture, "asset": blueprint.asset}
    figures = {"flops": 1, "parameters": 1, "metric": "accuracy", "weights_digest": "0", "onnx_difference": 0}
    card = FetchedCard(**described, **figures, classes=["a", "b"], preprocessing=preprocessing)
    write_folder(tmp_path, Export(network, shape, card.classes).files | {"card.json": card.to_bytes()})
    assert_as_onnx(load_model(tmp_path), tmp_path)
