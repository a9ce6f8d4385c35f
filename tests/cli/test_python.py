"""A search from Python: mocnn.run and mocnn.open."""

import html
import shutil

import pytest
import yaml

import mocnn
from tests.support.models import mocnn as command
from tests.support.pictures import class_files, write_folder
from tests.support.specs import ROOT


def test_a_manifest_runs_to_a_model_that_a_later_program_opens(shell):
    shell.write(search={"population": 1}, models=[{"name": "best"}])
    run = mocnn.run(shell.folder / "search.yaml", output=shell.folder / "out")
    later = mocnn.open(shell.folder / "out")
    assert later.front == run.front != []
    assert later.model("best").classes == list("0123456789")


def test_settings_reach_the_manifest_and_a_failure_is_an_exception(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("photos", "more"):
        write_folder(tmp_path / name, class_files("ab"))
    models = [{"name": "phone", "maxFlops": "20M", "max_latency": "2ms"}]
    with pytest.raises(mocnn.InputError, match="timeLimit leaves"):
        mocnn.run("photos", output="out", time_limit="10s", models=models, unlabelled="more", exclude_labels=["c"])
    spec = yaml.safe_load((tmp_path / "out/search.yaml").read_text())["spec"]
    assert spec["models"] == [{"name": "phone", "maxFlops": "20M", "maxLatency": "2ms"}]
    assert spec["dataset"] == {
        "source": str(tmp_path / "photos"),
        "unlabelled": str(tmp_path / "more"),
        "excludeLabels": ["c"],
    }


@pytest.fixture
def stored(tmp_path):
    return mocnn.open(shutil.copytree(ROOT / "tests/formats/2/store", tmp_path / "store"))


def test_a_notebook_shows_the_report(stored):
    assert "Plotly.newPlot" in html.unescape(stored._repr_html_())


def test_a_notebook_shows_the_front_above_the_report(stored):
    assert stored.front[0].id in stored._repr_html_().partition("<iframe")[0]


def test_a_front_prints_as_the_commands_table(stored):
    assert f"{stored.front}\n" == command("front", stored.output).stdout


def test_a_model_that_is_not_there_is_refused_with_those_that_are(stored):
    with pytest.raises(mocnn.InputError, match="No model tablet is ready"):
        stored.model("tablet")
