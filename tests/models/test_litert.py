import shutil

import numpy as np
import onnx
import pytest
from scipy.special import softmax

from mocnn.api.errors import MocnnError
from mocnn.cli import litert
from mocnn.cli.predictor import Predictor
from mocnn.images import preprocess
from tests.support.models import mocnn, photo


def test_a_converted_model_answers_as_predict_does(trained, tmp_path):
    runtime = pytest.importorskip("ai_edge_litert.interpreter")
    if not (litert.converter_home() / "installed").exists():
        pytest.skip("The converter is not installed: run `mocnn export` once.")
    folder = shutil.copytree(trained.folder, tmp_path / "model")
    mocnn("export", folder, "--format", "litert")
    assert (folder / "model.onnx").read_bytes() == (trained.folder / "model.onnx").read_bytes()

    predictor, content = Predictor(folder), (folder / "model.tflite").read_bytes()
    model = runtime.Interpreter(model_content=content).get_signature_runner()
    images = preprocess(photo(4, 130), predictor.preprocessing)[None] / np.float32(255)
    assert softmax(model(images=images)["logits"][0]) == pytest.approx(predictor.probabilities(photo(4, 130)), abs=1e-4)

    other = onnx.load(folder / "model.onnx")
    other.graph.initializer[-1].CopyFrom(onnx.numpy_helper.from_array(np.float32(2), "logits_temperature"))
    onnx.save(other, folder / "model.onnx")
    with pytest.raises(MocnnError, match="differ from ONNX"):
        litert.check(content, Predictor(folder))


def test_a_missing_extra_is_named(trained, monkeypatch):
    monkeypatch.setattr(litert, "find_spec", lambda _: None)
    assert "[litert]" in mocnn("export", trained.folder, "--format", "litert", code=2).stderr
