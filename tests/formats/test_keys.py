"""The keys of release 0.1.0. If one moves, users' finished work is done again."""

import pytest

from mocnn.api.training import FinalTraining, Training
from mocnn.store import DirectoryStore, keys
from mocnn.tasks.base import Attempt
from mocnn.tasks.candidate import TrainCandidate
from mocnn.tasks.model import TrainModel
from tests.support.specs import dense
from tests.support.tasks import prepare_source

INPUTS = {"dataset_digest": "d" * 32, "family": "densenet", "architecture": dense([2, 8]), "metric": "accuracy"}
TASKS = {
    "candidate": TrainCandidate(**INPUTS, seed=0, image=None, recipe=Training(patience=10)),
    "pinned": TrainCandidate(**INPUTS, seed=3, image="mine:1", recipe=Training(learning_rate=0.01, batch_size=32)),
    "model": TrainModel(**INPUTS, seed=0, image=None, recipe=FinalTraining(learning_rate=0.1)),
}
RELEASED = {
    "candidate": ("results/554325c770b5f7f03e4e486ca9d693d3.json", "554325c770b5f7f03e4e486ca9d693d3"),
    "pinned": ("results/dcd9fb4f8f338b6f8b55e71d00ae4129.json", "dcd9fb4f8f338b6f8b55e71d00ae4129"),
    "model": ("models/f5af7c7aa89fe907e112f0182919f68d/card.json", "f5af7c7aa89fe907e112f0182919f68d"),
}


@pytest.mark.parametrize("name", RELEASED)
def test_results_and_checkpoints_stay_where_they_were(name):
    task = TASKS[name]
    result, checkpoint = RELEASED[name]
    assert Attempt(owner="uid", name="a-1", task=task).result_key == result
    assert keys.checkpoint("uid", task.key) == f"resources/uid/checkpoints/{checkpoint}.safetensors"


def test_an_architecture_keeps_its_id():
    assert dense([2, 8]).id == "net-a5fa2ba421"


def test_a_released_search_finds_its_dataset_again(tmp_path):
    assert (
        prepare_source("builtin:digits", DirectoryStore(tmp_path), method=1).digest
        == "aef87247dd23ab1aa8f490666b3dc585"
    )
