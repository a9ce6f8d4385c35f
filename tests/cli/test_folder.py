"""`mocnn run FOLDER`, and the pretrained family through the real command, with a stand-in for the hub."""

import json
import shutil

import yaml

from tests.support.backbones import EFFICIENTNET, hub, random_weights
from tests.support.pictures import class_files, write_folder
from tests.support.specs import ROOT


def test_the_same_command_follows_an_edit_of_the_manifest(shell):
    write_folder(shell.folder / "My Photos", class_files("ab", count=12))
    shell.mocnn("run", "My Photos", "--output", "out", "--time-limit", "10s", code=2)
    assert "too little to train even one" in shell.said
    written = shell.folder / "out/search.yaml"
    written.write_text(written.read_text() + "  parallelsm: 1\n")
    shell.mocnn("run", "My Photos", "--output", "out", "--time-limit", "10s", code=2)
    assert "did you mean parallelism?" in shell.said


def test_a_time_limit_without_its_unit_is_refused_by_its_option(shell):
    shell.mocnn("run", "photos", "--output", "out", "--time-limit", "15", code=2)
    assert "with its unit" in shell.said


def test_a_search_that_cannot_be_started_from_does_not_stay_in_the_manifest(shell):
    write_folder(shell.folder / "photos", class_files("ab"))
    shutil.copytree(ROOT / "tests/formats/2/store", shell.folder / "last month")
    shell.mocnn("run", "photos", "--output", "out", "--time-limit", "1s", "--start-from", "last month", code=2)
    assert "is of the family densenet" in shell.said
    assert "startFrom" not in (shell.folder / "out/search.yaml").read_text()


def test_caps_that_are_given_as_options_become_the_one_model(shell):
    write_folder(shell.folder / "photos", class_files("ab"))
    caps = "--max-latency", "2ms", "--max-bytes", "300K", "--int8"
    shell.mocnn("run", "photos", "--output", "out", "--time-limit", "10s", *caps, code=2)
    models = yaml.safe_load((shell.folder / "out/search.yaml").read_text())["spec"]["models"]
    assert models == [{"name": "best", "maxLatency": "2ms", "maxBytes": "300K", "int8": True}]


def test_an_option_that_the_dataset_refuses_does_not_stay_in_the_manifest(shell):
    write_folder(shell.folder / "photos", class_files("ab"))
    shell.mocnn("run", "photos", "--output", "out", "--label-column", "breed", code=2)
    dataset = yaml.safe_load((shell.folder / "out/search.yaml").read_text())["spec"]["dataset"]
    assert dataset == {"source": str(shell.folder / "photos")}


def test_a_refused_option_gives_way_to_the_setting_that_it_replaced(shell):
    write_folder(shell.folder / "photos", class_files("ab"))
    shell.mocnn("run", "photos", "--output", "out", "--time-limit", "10s", "--class-folder", "1", code=2)
    shell.mocnn("run", "photos", "--output", "out", "--time-limit", "15m", "--class-folder", "3", code=2)
    assert yaml.safe_load((shell.folder / "out/search.yaml").read_text())["spec"]["dataset"]["classFolder"] == 1


def test_a_cap_that_cannot_be_read_is_refused_by_its_option(shell):
    write_folder(shell.folder / "photos", class_files("ab"))
    shell.mocnn("run", "photos", "--output", "out", "--max-bytes", "300 kilo", code=2)
    assert "'--max-bytes': must be a positive number" in shell.said


def test_a_pretrained_search_ends_with_a_model_that_predicts(shell, monkeypatch):
    photos = write_folder(shell.folder / "photos", class_files("ab", count=40))
    space = {"backbones": [EFFICIENTNET], "resolution": {"min": 32, "max": 48, "step": 16}}
    spec = {"dataset": {"source": "photos"}, "space": space, "search": {"population": 2, "generations": 1}}
    spec |= {"timeLimit": "30m", "models": [{"name": "best"}]}
    shell.save(
        {"apiVersion": "mocnn.io/v1alpha1", "kind": "ArchitectureSearch", "metadata": {"name": "p"}, "spec": spec}
    )
    with hub({EFFICIENTNET: random_weights(EFFICIENTNET)}) as (endpoint, _):
        monkeypatch.setenv("HF_ENDPOINT", endpoint)
        outcome = shell.run()
    assert "[2/3]" in shell.said
    (model,) = outcome["models"]
    assert model["flops"] == outcome["front"][-1]["flops"]

    shell.mocnn("fetch", "out")
    card = json.loads((shell.folder / "best/card.json").read_text())
    assert card["asset"]["name"] == EFFICIENTNET
    assert card["preprocessing"]["fit"] == "stretch"
    answers = json.loads(shell.mocnn("predict", "best", photos / "a", "--json"))
    assert sum(answer["class"] == "a" for answer in answers) > 0.8 * len(answers)
