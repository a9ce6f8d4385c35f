"""timeLimit, and the forecast in status."""

import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mocnn.api.search import ModelRequest
from mocnn.api.status import Cause
from mocnn.engine.runner import AttemptStatus
from mocnn.kinds.search.advice import advice_on
from mocnn.kinds.search.summary import summarise_search
from mocnn.kinds.search.timetable import Timetable
from tests.support.world import World

MODELS = [{"name": "best"}, {"name": "knee", "pick": "knee"}, {"name": "least", "pick": "cheapest"}]
OVERHEAD = {"candidate": 8, "model": 30}


def play(world, natural):
    """Each training takes its `natural` seconds or its allowance. Returns every status, with the time of it."""
    history = []
    while not history or not history[-1][1].phase.is_final:
        status = world.step(5)
        history.append((world.now, status))
        for name in world.running:
            task, began = world.tasks[name].task, world.executions[name].started
            training = min(natural, task.seconds or natural) if task.kind in OVERHEAD else 0
            if (world.now - began).total_seconds() + 5 >= training + OVERHEAD.get(task.kind, 10):
                world.complete(name)
    return history


@given(st.integers(3, 12), st.integers(1, 3), st.sampled_from([5, 40, 300, 10_000]), st.integers(1, 3))
def test_a_run_ends_in_time_with_its_models(minutes, slots, natural, models):
    search = {"algorithm": "random", "population": 50, "generations": 1}
    world = World(timeLimit=f"{minutes}m", parallelism=slots, search=search, models=MODELS[:models])
    began = world.now
    _, status = play(world, natural)[-1]
    assert (status.phase, [model.phase for model in status.models]) == ("Succeeded", ["Ready"] * models)
    assert (world.now - began).total_seconds() <= 1.1 * 60 * minutes


def test_time_queued_or_suspended_is_not_counted():
    world = World(timeLimit="10m", parallelism=1)
    world.begin()
    (name,) = world.running
    running = world.executions[name]
    world.executions[name] = AttemptStatus(stage="waiting", cause=Cause(reason="Queued", message=""))
    world.step(20)
    assert [world.step(60).seconds_spent for _ in range(30)][-1] == 20
    world.executions[name] = replace(running, started=world.now)
    world.step()
    world.spec.suspend = True
    assert (world.step(10).seconds_spent, world.step(3600).seconds_spent) == (30, 30)


def test_a_limit_that_holds_nothing_is_refused_before_any_work():
    world = World(timeLimit="20s", models=MODELS)
    status = world.step()
    assert (status.reason, "Allow 1m or more" in status.message, world.tasks) == ("TimeLimitTooShort", True, {})


def test_raising_the_limit_goes_on():
    world = World(timeLimit="4m", parallelism=1, search={"algorithm": "random", "population": 50})
    first = play(world, 40)[-1][1]
    world.spec.time_limit = "8m"
    assert (first.reason, play(world, 40)[-1][1].trained > first.trained) == ("TimeSpent", True)


@pytest.mark.parametrize("limit", [None, "10m"])
def test_the_forecast_includes_models_and_is_never_in_the_past(limit):
    world = World(timeLimit=limit, parallelism=1, search={"algorithm": "random"}, models=MODELS[:1])
    history = play(world, 40)
    assert all(status.estimated_finish > now for now, status in history if status.estimated_finish)
    searched = next(now for now, status in history if status.phase == "TrainingModels")
    midway = next(status for _, status in history if status.done == 3)
    assert searched < midway.estimated_finish
    assert midway.projected_gpu_hours > 1.5 * midway.gpu_hours
    assert limit or (midway.progress, history[-1][1].progress) == ("3/13", "13/13")


def test_a_best_network_at_the_edge_that_was_still_improving_is_pointed_out():
    one_block = [{"layers": {"min": 3, "max": 3}, "growthRate": {"min": 20, "max": 21}}]
    world = World(space={"blocks": one_block}, search={"algorithm": "random"})
    world.finish()
    state = world.state
    wide = max(state.candidates, key=lambda each: each.point)
    wide.result.accuracy = 1
    edge, improving = advice_on(state)
    assert ("block 1 growth rate is 21." in edge, "layers" in edge, "still improving" in improving) == (
        True,
        False,
        True,
    )
    wide.result.accuracy = 0
    for candidate in state.candidates:
        candidate.result.accuracies = [0.9, 0.9]
    assert list(advice_on(state)) == []


def test_a_model_far_below_its_candidate_is_flagged():
    world = World(models=MODELS[:1])
    assert world.finish().models[0].warning is None
    state = world.state
    (model,) = state.models.values()
    model.result.test_accuracy, model.result.test_interval = 0.4, (0.3, 0.5)
    assert "40.0% on the test split, far below" in summarise_search(state).models[0].warning


def test_several_models_in_a_row_fit_a_tight_limit():
    world = World(timeLimit="150s", parallelism=1, search={"algorithm": "random", "population": 50}, models=MODELS)
    began = world.now
    assert play(world, 5)[-1][1].phase == "Succeeded"
    assert (world.now - began).total_seconds() <= 165


def test_a_model_too_costly_to_score_in_time_does_not_starve_the_others():
    timetable = Timetable(limit=900, spent=612, slots=2, models_wanted=2, scored_images=5000, has_results=True)
    assert not timetable.can_score(4_500_000_000)
    assert min(timetable.models([(30, 1), (30, timetable.scoring(4_500_000_000))], 288)) > 60


def test_a_long_preparation_is_kept_and_the_limit_that_is_named_goes_on():
    world = World(timeLimit="5m", models=MODELS[:1])
    assert {world.step(60).phase for _ in range(8)} == {"Preparing"}
    world.complete("prepare-1")
    status = world.step()
    assert status.reason == "TimeLimitTooShort"
    world.spec.time_limit = re.search(r"Allow (\w+)", status.message)[1]
    assert (play(world, 5)[-1][1].phase, world.state.preparation.attempts) == ("Succeeded", 1)


def test_models_that_are_added_after_the_end_each_get_their_time():
    world = World(timeLimit="8m", search={"algorithm": "random", "population": 50}, models=MODELS[:1])
    play(world, 40)
    for name, candidate in zip("ab", world.state.candidates[:2], strict=True):
        world.spec.models.append(ModelRequest(name=name, candidate=candidate.id))
        world.step(25)
    assert min(model.seconds for model in world.state.models.values()) > 60
