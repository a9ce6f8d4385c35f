"""What format 1 becomes when it is loaded, and what a trainer of 0.1.0 is sent."""

import json
from pathlib import Path

from mocnn.engine.runner import crash
from mocnn.kinds.search.state import SearchState
from mocnn.tasks.base import Attempt
from tests.support.world import World

STORE = Path(__file__).parent / "1/store/resources"


def test_a_state_is_restamped_and_keeps_its_recipe():
    state = SearchState.from_bytes((STORE / "7ea276fdcdd1-1/ArchitectureSearch.json").read_bytes())
    saved = json.loads(state.to_bytes())
    assert (saved["format"], saved["firstFormat"], "maxFlops" in saved["spec"]["space"]) == (2, 1, False)
    assert (state.spec.training.is_paper, state.spec.final_training.is_paper) == (True, True)
    assert {candidate.image for candidate in state.candidates} == {None}


def test_results_of_an_image_that_was_since_replaced_are_told_apart():
    stored = json.loads((STORE / "7ea276fdcdd1-1/ArchitectureSearch.json").read_bytes())
    stored["spec"]["trainer"]["image"] = "mine:2"
    state = SearchState.from_bytes(json.dumps(stored).encode())
    assert {candidate.image for candidate in state.candidates if candidate.result} == {None}
    stored["candidates"][0]["resultKey"] = "results/of-a-third-image.json"
    assert SearchState.from_bytes(json.dumps(stored).encode()).candidates[0].image == "an earlier trainer.image"


def test_a_released_task_is_written_again_with_no_new_field():
    def without_nulls(text):
        return json.loads(
            text, object_hook=lambda fields: {key: each for key, each in fields.items() if each is not None}
        )

    files = list(STORE.glob("*/attempts/*/task.json"))
    assert len(files) == 4
    for file in files:
        assert json.loads(Attempt.from_bytes(file.read_bytes()).to_bytes()) == without_nulls(file.read_text())


def test_a_trainer_that_cannot_read_its_task_is_called_too_old_at_once():
    world = World(trainer={"image": "mine:0.1.0"})
    world.begin()
    log = "mocnn.store.base.CorruptError: resources/uid/attempts/a-1/task.json is damaged: order: unknown field"
    world.end(world.running[0], crash(1, log))
    status = world.step()
    assert (status.phase, status.reason, "damaged" in status.message) == ("Failed", "TrainerTooOld", False)
