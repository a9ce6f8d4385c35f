"""Without pictures, a page names none of the user's files."""

import re

import pytest

from mocnn.api.status import Cause, Phase
from mocnn.documents.assets import Asset
from mocnn.documents.int8 import Int8
from mocnn.engine.stored import stored_states
from mocnn.report import render
from mocnn.store import DirectoryStore
from tests.support.reports import CAVEAT, class_names, federation_of, search_of
from tests.support.specs import ROOT
from tests.support.world import World

FILE = "jane-doe-1984"
FAILURE = Cause(reason="TrainerFailed", message=f"OSError: cannot read /data/{FILE}.png")
CODE = Asset(name=f"{FILE}.py:build", digest="0123456789abcdef" * 4)


def card(state):
    return state.ready_models()["best"].card


def source(state):
    dataset = state.spec.dataset.model_copy(update={"source": f"/home/{FILE}"})
    state.spec = state.spec.model_copy(update={"dataset": dataset})


def note(state):
    state.dataset.notes = [f"{CAVEAT[:-1]}: test/cat/{FILE}.png."]


def skipped_file(state):
    state.dataset.skipped, state.dataset.skipped_files = 1, [f"cat/{FILE}.png: damaged"]


def failed_search(state):
    state.phase, state.cause = Phase.FAILED, FAILURE


def failed_candidate(state):
    state.candidates[0].result, state.candidates[0].failure = None, FAILURE


def failed_model(state):
    state.model(state.choices[0]).failure = FAILURE


def failed_further_training(state):
    state.last_training(card(state).architecture).failure = FAILURE


def failed_int8(state):
    card(state).int8 = Int8(failure=FAILURE)


def own_code(state):
    card(state).asset = CODE


@pytest.mark.parametrize(
    "place",
    [
        source,
        note,
        skipped_file,
        failed_search,
        failed_candidate,
        failed_model,
        failed_further_training,
        failed_int8,
        own_code,
    ],
)
def test_a_search_names_a_file_only_with_pictures(place):
    store, state = search_of(class_names(3), search={"generations": 1})
    place(state)
    assert render(state).count(FILE) == 0
    assert render(state, pictures_from=store).count(FILE) > 0


def test_a_federation_does_not_quote_a_sites_failure():
    state = federation_of(2, reward=lambda rate: rate)
    state.sites["site-1"].failure = FAILURE
    page = render(state)
    assert (page.count(FILE), page.count("Site site-1: TrainerFailed")) == (0, 1)


@pytest.mark.parametrize("sample", sorted((ROOT / "tests/formats").glob("*/store")), ids=lambda path: path.parent.name)
def test_earlier_releases_runs_have_the_same_parts_with_and_without_pictures(sample):
    store = DirectoryStore(sample)
    for state in stored_states(store):
        parts = [re.findall('<(?:section id="|div id="plot-)(.*?)"', render(state, each)) for each in (store, None)]
        assert parts[0] == parts[1] != []


def test_what_bears_on_the_test_score_stays():
    _, state = search_of(class_names(3), search={"generations": 1})
    note(state)
    assert render(state).partition('id="images"')[2].count(CAVEAT) == 1


def test_the_limit_that_ended_a_search_stays():
    world = World(maxGpuHours=0.1)
    world.finish()
    assert render(world.state).count("The search reached maxGpuHours.") == 1
