import pytest

from mocnn.api.search import ModelRequest
from mocnn.api.status import Cause
from mocnn.store import keys
from tests.support.world import World

GIVEN = {"blocks": [{"layers": 9, "growthRate": 40}]}


def test_picks():
    world = World(search={"algorithm": "random", "generations": 10})
    front = world.finish().front
    requests = {
        "default": ({}, front[-1]),
        "cheapest": ({"pick": "cheapest"}, front[0]),
        "capped": ({"pick": "mostAccurate", "maxFlops": front[3].flops - 1}, front[2]),
        "light": ({"maxParameters": front[0].parameters}, front[0]),
        "enough": ({"pick": "cheapest", "minAccuracy": front[2].accuracy}, front[2]),
        "named": ({"candidate": front[1].id}, front[1]),
    }
    world.spec.models = [ModelRequest(name=name, **request) for name, (request, _) in requests.items()]
    world.spec.models.append(ModelRequest(name="knee", pick="knee"))
    world.completed.clear()
    *models, knee = world.finish().models
    assert [model.architecture for model in models] == [member.architecture for _, member in requests.values()]
    assert front[0].flops < knee.flops < front[-1].flops
    assert {model.phase for model in models} == {"Ready"}
    assert max(world.completed.values()) == 1  # two names for one network share its training


def test_a_given_architecture_trains_at_once_and_a_pick_waits_for_the_front():
    status = World(models=[{"name": "given", "architecture": GIVEN}, {"name": "best"}]).begin()
    assert [model.phase for model in status.models] == ["Training", "Pending"]
    assert status.running == 4


@pytest.mark.parametrize("limit", [{"maxFlops": 10}, {"maxParameters": 10}, {"minAccuracy": 1.0}])
def test_a_pick_that_nothing_satisfies_names_the_nearest_and_spares_the_others(limit):
    world = World(models=[{"name": "dream", **limit}, {"name": "best"}])
    status = world.finish()
    assert status.phase == "Succeeded"
    assert status.models[0].failure.reason == "NoSuchNetwork"
    assert status.front[-1 if "minAccuracy" in limit else 0].id in status.models[0].failure.message
    assert [model.phase for model in status.models] == ["Failed", "Ready"]
    del world.spec.models[0]
    assert world.finish().phase == "Succeeded"


def test_a_failed_model_is_tried_again_after_an_edit():
    world = World()
    world.finish()
    world.spec.models = [ModelRequest(name="best")]
    world.step()
    world.end(world.running[0], Cause(reason="OutOfMemory", message="more"))
    checkpoint = keys.checkpoint("uid", list(world.tasks.values())[-1].task.key)
    world.store.write(checkpoint, b"299 epochs")
    assert world.finish().reason == "OutOfMemory"
    assert world.store.read(checkpoint) == b"299 epochs"
    world.spec.trainer.resources.limits["memory"] = "64Gi"
    assert world.finish().phase == "Succeeded"


def test_a_model_stays_ready_while_the_search_is_extended_and_when_the_image_changes():
    world = World(models=[{"name": "best"}])
    ready = world.finish().models
    world.spec.search.generations, world.spec.trainer.image = 9, "mine:2"
    status = world.step()
    assert status.phase == "Searching"
    assert status.models == ready


def test_results_of_two_trainer_images_are_marked_on_the_front():
    world = World(search={"algorithm": "random", "generations": 1})
    first = world.finish().front
    assert {member.image for member in first} == {None}
    world.spec.search.generations, world.spec.trainer.image = 3, "mine:2"
    earlier = {candidate.id for candidate in world.state.candidates}
    marks = {(member.id in earlier, member.image) for member in world.finish().front}
    assert marks == {(True, "default"), (False, "mine:2")}


def test_a_model_with_int8_is_timed_whatever_the_cost():
    world = World(models=[{"name": "best"}, {"name": "tiny", "pick": "cheapest", "int8": True}])
    assert [model.latency_ms for model in world.finish().models] == [None, 0.45]
    assert sorted(task.int8 for task in world.started("publish")) == [False, True]
