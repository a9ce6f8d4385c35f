"""Each folder is what `mocnn run` left of its manifests. Format 1's interrupted search was being extended."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from click.testing import CliRunner

from mocnn.cli import main
from mocnn.cli.fetch import model_folder
from mocnn.documents.base import FORMAT
from mocnn.engine.stored import stored_states
from mocnn.images import preprocess
from mocnn.library.predictor import Predictor
from mocnn.report import render
from mocnn.store import DirectoryStore
from mocnn_trainer.loading import load_model
from tests.support.pictures import digits, encode, write_folder
from tests.support.specs import manifest

SAMPLES = Path(__file__).parent
MODELS = {"1": 3, "2": 4, "3": 4}
each_format = pytest.mark.parametrize("sample", sorted(SAMPLES.glob("[0-9]*")), ids=lambda path: path.name)

RENAMED = {"shelf": "archive", "profiling": "latencySurvey"}
RESHAPED = {"format", "launch", "launches", "seconds", "short", "control", "latencyMs"}
"""Attempts under way and their allowances are over. test_migrations.py follows short trials and controls."""


def manifests(*patterns):
    found = sorted(path for pattern in patterns for path in SAMPLES.glob(f"*/{pattern}.yaml"))
    return pytest.mark.parametrize("path", found, ids=lambda path: f"{path.parent.name}-{path.stem}")


def run(path, store):
    outcome = json.loads(CliRunner().invoke(main, ["run", str(path), "-o", str(store), "--json"]).stdout)
    assert outcome["phase"] == "Succeeded"
    return outcome


def logs(store):
    return {log.stem: log.read_text() for log in store.glob("resources/*/logs/*")}


def copy_of(path, folder):
    return shutil.copytree(path.parent / "store", folder / "store")


def assert_holds(loaded, stored):
    """Every stored value is there, whatever has been added beside it."""
    if isinstance(stored, dict):
        for name in stored.keys() - RESHAPED:
            if stored[name] is not None:
                assert_holds(loaded[RENAMED.get(name, name)], stored[name])
    elif isinstance(stored, list):
        for pair in zip(loaded, stored, strict=True):
            assert_holds(*pair)
    else:
        assert loaded == stored


@each_format
def test_stored_states_open_whole(sample):
    store = DirectoryStore(sample / "store")
    states = stored_states(store)
    assert len(states) == len(list(sample.glob("*.yaml")))
    for state in states:
        assert_holds(state.model_dump(mode="json"), json.loads(store.read(state.key)))
        saved = state.to_bytes()
        assert json.loads(saved)["format"] == FORMAT
        assert type(state).from_bytes(saved) == state
        assert "Plotly.newPlot" in render(state)


def test_a_stored_candidate_keeps_its_predicted_latency():
    store = DirectoryStore(SAMPLES / "1/store")
    (state,) = (each for each in stored_states(store) if getattr(each, "latency_survey", None) and each.spec.is_timed)
    stored = [each["latencyMs"] for each in json.loads(store.read(state.key))["candidates"]]
    assert [each.shipped.float32.latency for each in state.candidates] == stored


@each_format
def test_stored_models_answer_alike_in_onnx_and_in_torch(sample, tmp_path):
    store, image = DirectoryStore(sample / "store"), encode(digits(0)[0])
    models = [model for state in stored_states(store) for model in state.ready_models().values()]
    assert len(models) == MODELS[sample.name]
    for number, model in enumerate(models):
        folder = write_folder(tmp_path / str(number), model_folder("model", model, store))
        pixels = torch.tensor(preprocess(image, model.card.preprocessing)).permute(2, 0, 1)[None] / 255
        expected = load_model(folder)(pixels).softmax(1)[0].detach().numpy()
        np.testing.assert_allclose(Predictor(folder).probabilities(image), expected, atol=1e-4)


@manifests("interrupted-search", "interrupted-fast", "interrupted-paper", "interrupted-pretrained")
def test_an_interrupted_search_goes_on_to_its_model_with_the_results_that_it_had(path, tmp_path):
    store = copy_of(path, tmp_path)
    outcome = run(path, store)
    assert outcome["cached"] == (1 if "pretrained" in path.name else 2)
    assert outcome["failed"] == 0
    assert len(outcome["models"]) == 1


@manifests("interrupted-federation")
def test_an_interrupted_federation_resumes_at_its_round(path, tmp_path):
    store = copy_of(path, tmp_path)
    assert run(path, store)["round"] == 30
    assert "resumed after round" in "".join(logs(store).values())


@manifests("finished-*")
def test_what_has_finished_is_not_done_again(path, tmp_path):
    store = copy_of(path, tmp_path)
    assert len(run(path, store)["models"]) == 1
    assert not logs(store)


def test_a_released_model_is_not_scored_on_a_split_whose_images_it_trained_on(tmp_path):
    """The sample's arrays were pruned, so they are made again with today's split."""
    path = SAMPLES / "2/finished-fast.yaml"
    store, edited = copy_of(path, tmp_path), yaml.safe_load(path.read_text())
    (before,) = run(path, store)["models"]
    edited["spec"]["models"][0]["int8"] = True
    (tmp_path / "edited.yaml").write_text(json.dumps(edited))
    (after,) = run(tmp_path / "edited.yaml", store)["models"]
    assert {name.partition("-")[0] for name in logs(store)} == {"prepare", "model", "publish", "timing"}
    assert after["architecture"] == before["architecture"]
    assert Path(before["onnx"]).exists()


def test_a_manifest_that_only_the_old_defaults_make_valid_is_read_with_them(tmp_path):
    """As 0.1.0's paper manifests were: no space, and a DenseNet given outright."""
    output = shutil.copytree(SAMPLES / "1/store", tmp_path / "store")
    spec = "dataset: {source: empty}\nmodels: [{name: a, architecture: {blocks: [{layers: 1, growthRate: 2}]}}]"
    (tmp_path / "empty").mkdir()
    (tmp_path / "old.yaml").write_text(manifest(spec, name="sample"))

    def reason(folder):
        result = CliRunner().invoke(main, ["run", str(tmp_path / "old.yaml"), "-o", folder, "--json"])
        return json.loads(result.stdout)["reason"]

    assert reason(tmp_path / "new") == "InvalidSpec"
    assert reason(output) == "InvalidDataset"
