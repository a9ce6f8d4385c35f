"""timeLimit, and the forecast in status."""

import re
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mocnn.api.search import ModelRequest
from mocnn.api.status import Cause
from mocnn.engine.runner import AttemptStatus
from tests.support.clockwork import PHOTOS, PRETRAINED, Clockwork
from tests.support.delivered import delivered_share
from tests.support.world import World, probed

MODELS = [{"name": "best"}, {"name": "small", "maxFlops": "2M"}, {"name": "knee", "pick": "knee"}]
FAMILIES = {"scratch": {}, "transfer": {"space": PRETRAINED}}
FAST = {"recipe": "fast", "maxEpochs": 300, "augmentation": "none"}
QUEUED = AttemptStatus(stage="waiting", cause=Cause(reason="Queued", message=""))

searches = st.builds(
    lambda family, minutes, slots, models, algorithm, slowness: Clockwork(
        slowness,
        **FAMILIES[family],
        timeLimit=f"{minutes}m",
        parallelism=slots,
        models=MODELS[:models],
        search={"algorithm": algorithm, "population": 6, "generations": 2},
    ),
    st.sampled_from(sorted(FAMILIES)),
    st.integers(5, 20),
    st.integers(1, 3),
    st.integers(1, 3),
    st.sampled_from(["omopso", "random"]),
    st.sampled_from([0.3, 1, 2.5]),
)


@settings(max_examples=20)
@given(searches)
def test_a_run_ends_in_time_with_its_models(world):
    status = world.play()
    assert {model.phase for model in status.models} == {"Ready"}
    assert status.seconds_spent <= 1.05 * 60 * int(world.spec.time_limit.removesuffix("m"))


@settings(max_examples=20)
@given(searches)
def test_no_plan_starts_without_the_time_that_it_needs(world):
    """Until a training has ended, the pace of a machine that is slower than the first guess can't be known."""
    world.play()
    trainings = [each for each in world.state.records() if getattr(each, "plan", None) and each.started and each.result]
    tuned = [each for each in trainings if each.plan.recipe.name != "frozen"]
    pace_known = min((each.ended for each in tuned), default=None)
    for record in tuned:
        if world.slowness <= 1 or record.started >= pace_known:
            assert world.needs(record.plan) <= 1.1 * record.deadline


def test_a_plan_that_no_longer_fits_while_its_job_waits_is_shortened_and_then_dropped():
    world = Clockwork(timeLimit="15m", search={"algorithm": "random"}, training=FAST)
    world.step()
    world.complete("prepare-1")
    world.step()
    queued, _ = world.running
    lengths = []
    for _ in range(90):
        for name in (name for name in world.executions if name[:-1] == queued[:-1]):
            world.executions[name] = QUEUED
            lengths.append(world.tasks[name].task.plan.epochs)
        world.step(10)
    assert lengths == sorted(lengths, reverse=True)
    assert lengths[0] > lengths[-1] == 4
    assert world.state.candidates[0].plan is None


def test_a_shortened_plan_takes_its_length_from_a_ladder():
    world = Clockwork(3, space=PRETRAINED, timeLimit="15m", models=MODELS, search={"algorithm": "random"})
    world.play()
    assert {plan.epochs for plan in world.plans() if plan.recipe.name == "fineTune"} <= {4, 5, 6, 8, 10, 12, 16, 20, 24}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("algorithm", ["omopso", "guided", "random"])
def test_every_capped_pick_gets_a_network_before_time_goes_elsewhere(family, algorithm):
    models = [{"name": "tiny", "maxFlops": "1500K"}, {"name": "small", "maxFlops": "3M"}]
    world = Clockwork(**FAMILIES[family], timeLimit="6m", parallelism=1, models=models, search={"algorithm": algorithm})
    status = world.play()
    assert min(each.result.flops for each in world.state.candidates[:2]) <= 1_500_000
    assert [model.phase for model in status.models] == ["Ready", "Ready"]


@pytest.mark.parametrize("algorithm", ["omopso", "guided", "random"])
def test_the_best_frozen_network_is_always_a_candidate(algorithm):
    world = Clockwork(space=PRETRAINED, timeLimit="4m", models=MODELS, search={"algorithm": algorithm})
    world.play()
    assert world.state.candidate_for(world.state.surveys["survey"].result.teacher).result


def test_time_queued_or_suspended_is_not_counted():
    world = World(timeLimit="10m", parallelism=1)
    world.begin()
    (name,) = world.running
    running, world.executions[name] = world.executions[name], QUEUED
    world.step(20)
    assert [world.step(60).seconds_spent for _ in range(30)][-1] == 20
    world.executions[name] = replace(running, started=world.now)
    world.step()
    world.spec.suspend = True
    assert world.step(10).seconds_spent == world.step(3600).seconds_spent == 30


def test_a_limit_that_holds_nothing_is_refused_before_any_work():
    world = World(timeLimit="20s", models=MODELS)
    status = world.step()
    assert status.reason == "TimeLimitTooShort"
    assert "Allow 1m or more" in status.message
    assert not world.tasks


def test_a_long_preparation_is_kept_and_the_limit_that_is_named_goes_on():
    world = Clockwork(timeLimit="5m", models=MODELS[:1], training=FAST)
    assert {world.step(60).phase for _ in range(8)} == {"Preparing"}
    world.complete("prepare-1")
    status = world.step()
    assert status.reason == "TimeLimitTooShort"
    world.spec.time_limit = re.search(r"Allow (\w+)", status.message)[1]
    assert world.play().phase == "Succeeded"
    assert world.state.preparation.attempts == 1


@pytest.fixture(scope="module")
def raised():
    """A search of 4 minutes that was raised to 15, and its state before that."""
    world = Clockwork(space=PRETRAINED, timeLimit="4m", models=MODELS[:2], search={"algorithm": "guided"})
    world.play()
    before, world.spec.time_limit = world.state, "15m"
    world.play()
    return world, before


def test_a_raised_limit_repeats_no_training(raised):
    world, before = raised
    assert len(world.state.candidates) > len(before.candidates)
    assert max(world.completed.values()) == 1


def test_a_raised_limit_widens_a_survey_that_was_cut_short(raised):
    world, before = raised
    first, second = (probed(state.surveys["survey"].result.teacher).flops for state in (before, world.state))
    assert second > first


def test_a_raised_limit_continues_a_pick_from_its_best_weights():
    world = Clockwork(timeLimit="5m", models=MODELS[:1], search={"population": 2, "generations": 1})
    world.play()
    world.spec.time_limit = "10m"
    world.play()
    assert len(world.state.ready_models()["best"].card.grew_from) == 2


def test_a_model_added_after_the_time_is_spent_still_gets_a_network():
    space = PRETRAINED | {"resolution": {"min": 48, "max": 128, "step": 4}}
    world = Clockwork(space=space, timeLimit="5m", models=MODELS[:1], search={"population": 1, "generations": 1})
    world.play()
    least = min(candidate.result.flops for candidate in world.state.candidates if candidate.result)
    world.spec.models.append(ModelRequest(name="tiny", max_flops=least - 1))
    assert world.play().models[1].phase == "Ready"


@pytest.mark.parametrize("limit", [None, "10m"])
def test_the_forecast_includes_models_and_is_never_in_the_past(limit):
    world = Clockwork(timeLimit=limit, parallelism=1, search={"algorithm": "random"}, models=MODELS[:1])
    world.play()
    assert all(status.estimated_finish > now for now, status in world.history if status.estimated_finish)
    searched = next(now for now, status in world.history if status.phase == "TrainingModels")
    midway = next(status for _, status in world.history if status.done == 2)
    assert searched < midway.estimated_finish
    assert midway.projected_gpu_hours > 1.5 * midway.gpu_hours


def test_progress_counts_candidates_and_models():
    world = Clockwork(search={"algorithm": "random"}, models=MODELS[:1])
    assert world.play(until=lambda status: status.done == 3).progress == "3/13"
    assert world.play().progress == "13/13"


def test_the_time_left_counts_down_during_one_long_training():
    world = Clockwork(4, parallelism=1, search={"algorithm": "random", "generations": 1})
    world.play(until=lambda status: status.trained == 1)
    minutes = [int(world.step(60).time_left.removesuffix("m")) for _ in range(3)]
    assert minutes == [minutes[0], minutes[0] - 1, minutes[0] - 2]


def test_the_time_left_of_a_pretrained_search_is_never_far_off():
    models = [{"name": "small", "maxFlops": "1M"}, {"name": "medium", "maxFlops": "4M"}, {"name": "best"}]
    world = Clockwork(space=PRETRAINED, search={"algorithm": "guided"}, timeLimit="15m", models=models)
    world.play()
    *earlier, (end, _) = world.history
    assert max(abs(status.estimated_finish - end).total_seconds() for _, status in earlier) < 120


def test_no_time_is_said_to_be_left_once_the_limit_has_passed():
    world = Clockwork(timeLimit="5m", models=MODELS[:1])
    world.play(until=lambda _: world.started("publish"))
    assert [world.step(60).time_left for _ in range(5)][-1] is None


def test_a_pause_is_not_counted_as_pace():
    worlds = [Clockwork(2, parallelism=1, search={"algorithm": "random"}) for _ in range(2)]
    worlds[0].play(until=lambda status: status.trained == 2)
    worlds[0].spec.suspend = True
    worlds[0].step()
    worlds[0].step(3 * 3600)
    worlds[0].spec.suspend = False
    paused, steady = (world.play(until=lambda status: status.trained == 4) for world in worlds)
    assert int(paused.time_left.removesuffix("m")) == pytest.approx(int(steady.time_left.removesuffix("m")), abs=1)


def test_a_late_models_job_is_left_to_start():
    world = Clockwork(
        timeLimit="3m", models=[{"name": "huge", "architecture": {"blocks": [{"layers": 40, "growthRate": 32}]}}]
    )
    world.play(until=lambda status: status.phase == "Preparing" and status.dataset)
    world.complete("augmentation-1")
    world.step()
    (name,) = (each for each in world.running if each.startswith("model"))
    world.executions[name] = QUEUED
    for _ in range(3):
        world.step(2)
    assert name in world.executions


def test_a_raised_limit_goes_into_new_candidates_before_the_earlier_picks():
    world = Clockwork(timeLimit="5m", models=MODELS[:1], search={"algorithm": "random", "generations": 20})
    world.play()
    world.spec.time_limit = "15m"
    world.step()
    assert {name.partition("-")[0] for name in world.running} == {"net"}


def test_a_capped_network_that_no_longer_fits_when_its_turn_comes_gives_way_to_a_smaller():
    models = [{"name": "watch", "maxFlops": "1M"}, {"name": "phone", "maxFlops": "3M"}, {"name": "best"}]
    world = Clockwork(slowness=4, space=PRETRAINED, search={"algorithm": "guided"}, timeLimit="6m", models=models)
    assert [model.phase for model in world.play().models] == ["Ready"] * 3


def test_with_no_time_to_train_further_the_slowest_model_is_published_first():
    dataset = PHOTOS.model_copy(update={"counts": PHOTOS.counts | {"test": [250] * 10}})
    models = [{"name": "small", "maxFlops": "1M"}, {"name": "middle", "maxFlops": "3M"}, {"name": "best"}]
    world = Clockwork(2.5, dataset=dataset, space=PRETRAINED, timeLimit="4m", models=models)
    world.play()
    first, *others = (task.network.flops for task in world.started("publish"))
    assert first > max(others)


@cache
def searched_for_a_quarter_hour(slowness):
    models = [{"name": "watch", "maxFlops": "1500K"}, {"name": "phone", "maxFlops": "5M"}, {"name": "best"}]
    search = {"algorithm": "guided", "population": 20, "generations": 2}
    world = Clockwork(slowness, space=PRETRAINED, timeLimit="15m", models=models, search=search)
    world.play()
    return world


@pytest.mark.parametrize("slowness", [0.1, 0.3, 1])
def test_most_training_ends_up_in_the_models_and_their_teachers(slowness):
    assert delivered_share(searched_for_a_quarter_hour(slowness).state) > 0.5


@pytest.mark.parametrize("slowness", [0.1, 0.3, 1])
def test_the_picks_leave_little_of_the_time_unused(slowness):
    assert 0.85 * 900 < searched_for_a_quarter_hour(slowness).step().seconds_spent <= 900


def test_a_costly_pick_does_not_crowd_out_the_further_training_of_a_small_one():
    world = searched_for_a_quarter_hour(0.3)
    for choice in world.state.choices[:2]:
        candidate, further = world.state.all_trainings(choice.architecture)
        assert further.plan.epochs >= 2 * candidate.plan.epochs


def test_a_named_network_takes_no_spare_time_from_the_search():
    architecture = {"variables": {"backbone": "tiny.in1k", "resolution": 48, "droppedStages": 6}}
    models = [{"name": "baseline", "architecture": architecture}, {"name": "best"}]
    world = Clockwork(0.3, space=PRETRAINED, timeLimit="15m", models=models, search={"algorithm": "guided"})
    world.play(until=lambda _: world.plans("model"))
    (plan,) = world.plans("model")
    assert plan.teacher
    assert plan.epochs == 24


def test_the_time_left_allows_for_the_spare_time_that_a_student_will_take():
    models, search = [{"name": "small", "maxFlops": "1M"}], {"algorithm": "random", "population": 4, "generations": 1}
    world = Clockwork(space=PRETRAINED, timeLimit="1h", models=models, search=search)
    world.play()
    *earlier, (end, _) = world.history
    assert max(abs(status.estimated_finish - end).total_seconds() for _, status in earlier) < 600
