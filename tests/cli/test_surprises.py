"""What is said of a run that was killed, and of a model that an edit takes away."""

from pathlib import Path

import pytest
import yaml

import mocnn
from mocnn.api.search import ModelRequest
from mocnn.documents.files import Checksum, StoredFile
from mocnn.documents.suspects import Suspects
from mocnn.local.dropped import dropped_models
from mocnn.local.liveness import running, stop_clock
from mocnn.store import DirectoryStore, keys
from tests.support.models import mocnn as command
from tests.support.world import World

MODELS = [{"name": "best", "pick": "mostAccurate"}, {"name": "phone", "maxFlops": "20M", "maxLatency": "2ms"}]


@pytest.fixture
def killed(tmp_path):
    world = World(store=DirectoryStore(tmp_path / "out"), timeLimit="15m")
    world.begin()
    return world


@pytest.mark.parametrize("name", ["list", "front"])
def test_a_killed_search_says_how_to_resume(killed, name):
    assert "To resume it" in command(name, killed.store.root).stderr


def test_a_killed_search_is_listed_as_suspended(killed):
    assert "Suspended" in command("list", killed.store.root).stdout


def test_the_report_of_a_killed_search_says_how_to_resume(killed, tmp_path):
    command("report", killed.store.root, "--output", tmp_path / "report.html")
    assert "To resume it" in (tmp_path / "report.html").read_text()


def test_a_killed_search_does_not_pass_for_running_while_another_runs_in_its_folder(killed):
    with running(killed.store, "another"):
        assert mocnn.open(killed.store.root).phase == "Suspended"


def test_the_time_since_a_kill_is_not_spent(killed):
    spent = killed.step(60).seconds_spent
    stop_clock(killed.store, "uid")
    assert killed.step(3600).seconds_spent == spent


@pytest.fixture
def finished(tmp_path):
    world = World(store=DirectoryStore(tmp_path / "out"), models=MODELS)
    world.finish()
    world.store.write(keys.LAST_RUN, b"uid")
    return world


def said_of(world, models):
    world.spec.models = [ModelRequest.model_validate(each) for each in models]
    return list(dropped_models(world.store, world.search, Path("my runs")))


@pytest.mark.parametrize("phone", [[], [{"name": "phone", "maxFlops": "5M"}]], ids=["dropped", "changed"])
def test_a_model_that_an_edit_takes_away_is_given_as_the_entry_that_brings_it_back(finished, phone):
    _, line = said_of(finished, [MODELS[0], *phone])
    (entry,) = yaml.safe_load(line)
    assert ModelRequest.model_validate(entry) == ModelRequest.model_validate(MODELS[1])


def test_nothing_is_said_of_an_edit_that_only_adds(finished):
    assert said_of(finished, [{"name": "best", "int8": True}, MODELS[1], {"name": "knee", "pick": "knee"}]) == []


def test_a_new_search_says_how_to_fetch_the_models_of_the_last(finished):
    finished.search.metadata.uid = "next"
    (said,) = said_of(finished, MODELS)
    assert said.endswith("mocnn fetch 'my runs' --uid uid")


@pytest.mark.parametrize(("checked", "says_so"), [(100, True), (108, False)])
def test_the_labels_to_fix_say_if_time_ran_out(tmp_path, checked, says_so):
    world = World(store=DirectoryStore(tmp_path / "out"), models=[{"name": "best"}])
    world.finish()
    state, content = world.state, Suspects(images=[], pictures=[]).to_bytes()
    file = StoredFile(key=keys.suspects(state.uid), checksum=Checksum.of(content))
    state.label_check.result = state.label_check.result.model_copy(update={"checked": checked, "file": file})
    world.store.write(file.key, content)
    world.store.save(state.key, state)
    assert ("with 8 images unchecked" in command("labels", world.store.root).stderr) == says_so
