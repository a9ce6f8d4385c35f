"""Each folder is what `mocnn run` left of its manifests. The interrupted search was being extended, and had a model."""

import json
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch
from click.testing import CliRunner

from mocnn.cli import main
from mocnn.cli.predictor import Predictor
from mocnn.documents.base import FORMAT
from mocnn.engine.stored import stored_states
from mocnn.images import decode
from mocnn.report import render
from mocnn.store import DirectoryStore, keys
from mocnn.tasks.train import TRAINER_BEHAVIOUR
from mocnn_trainer.families.base import Blueprint, Classifier
from tests.support.pictures import digits, encode
from tests.support.specs import manifest

each_format = pytest.mark.parametrize(
    "sample", sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name
)


def resume(sample, name, folder):
    store = shutil.copytree(sample / "store", folder / "store")
    outcome = json.loads(CliRunner().invoke(main, ["run", str(sample / name), "-o", str(store), "--json"]).stdout)
    assert outcome["phase"] == "Succeeded"
    return outcome, "".join(log.read_text() for log in store.glob("resources/*/logs/*"))


def assert_holds(loaded, stored):
    """Every stored value is there, whatever has been added beside it."""
    if isinstance(stored, dict):
        for name in stored.keys() - {"format"}:
            assert_holds(loaded[name], stored[name])
    elif isinstance(stored, list):
        for pair in zip(loaded, stored, strict=True):
            assert_holds(*pair)
    else:
        assert loaded == stored


@each_format
def test_stored_states_and_models_open_whole(sample, tmp_path):
    store, image = DirectoryStore(sample / "store"), tmp_path / "zero.png"
    image.write_bytes(encode(digits(0)[0]))
    states = stored_states(store)
    for state in states:
        assert_holds(state.model_dump(mode="json"), json.loads(store.read(state.key)))
        saved = state.to_bytes()
        assert (json.loads(saved)["format"], type(state).from_bytes(saved)) == (FORMAT, state)
        assert "Plotly.newPlot" in render(state)

    models = [model for state in states for model in state.ready_models().values()]
    assert (len(states), len(models)) == (4, 3)
    for model in models:
        card = model.card
        network = Classifier(Blueprint(card.family, card.architecture, 8, 10)).eval()
        network.load_state_dict(safetensors.torch.load(store.read(model.file(keys.WEIGHTS))))
        chances = network(torch.tensor(decode(image.read_bytes(), 8)).permute(2, 0, 1)[None] / 255).softmax(1)[0]
        expected = (card.classes[chances.argmax()], pytest.approx(chances.max().item(), abs=1e-4))
        assert Predictor(store.root / model.file(keys.ONNX)).classify(image) == expected


@each_format
def test_a_stored_search_resumes_from_its_checkpoint(sample, tmp_path):
    outcome, log = resume(sample, "interrupted-search.yaml", tmp_path)
    assert (outcome["cached"], outcome["failed"]) == (2, 0)
    behaviour = json.loads(next(sample.rglob("net-*/task.json")).read_text())["order"]["behaviour"]
    assert ("resumed at epoch" in log) == (behaviour == TRAINER_BEHAVIOUR)


@each_format
def test_a_stored_federation_resumes_at_its_round(sample, tmp_path):
    outcome, log = resume(sample, "interrupted-federation.yaml", tmp_path)
    assert (outcome["round"], "resumed after round" in log) == (30, True)


@each_format
@pytest.mark.parametrize("name", ["finished-search.yaml", "finished-federation.yaml"])
def test_what_has_finished_is_not_done_again(sample, name, tmp_path):
    outcome, log = resume(sample, name, tmp_path)
    assert (len(outcome["models"]), log) == (1, "")


def test_a_manifest_that_only_the_old_defaults_make_valid_is_read_with_them(tmp_path):
    """As 0.1.0's paper manifests were: no space, and a DenseNet given outright."""
    output = shutil.copytree(Path(__file__).parent / "1/store", tmp_path / "store")
    spec = "dataset: {source: empty}\nmodels: [{name: a, architecture: {blocks: [{layers: 1, growthRate: 2}]}}]"
    (tmp_path / "empty").mkdir()
    (tmp_path / "old.yaml").write_text(manifest(spec, name="sample"))

    def reason(folder):
        return json.loads(CliRunner().invoke(main, ["run", str(tmp_path / "old.yaml"), "-o", folder, "--json"]).stdout)[
            "reason"
        ]

    assert (reason(tmp_path / "new"), reason(output)) == ("InvalidSpec", "InvalidDataset")
