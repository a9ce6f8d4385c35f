"""Picks that must fit a device: by latency, bytes or memory, in float or in int8."""

import pytest

from mocnn.api.search import ModelRequest
from mocnn.documents.latency import Timing
from mocnn.families.pretrained import Variant
from mocnn.families.workload import FLOAT_ONLY, PEAK
from tests.support.clockwork import PRETRAINED, Clockwork
from tests.support.world import World

WIDE = {"algorithm": "random", "population": 40, "generations": 1}
SMOOTH, PLAIN = "smooth.in1k", "plain.in1k"


def picked(world, name):
    choice = next(each for each in world.state.choices if each.request.name == name)
    return world.state.candidate_for(choice.architecture)


@pytest.mark.parametrize(
    ("field", "cap", "figure"),
    [("maxLatency", "0.6ms", "latency"), ("maxBytes", 40_000, "size"), ("maxMemory", 20_000, "memory")],
)
def test_a_pick_is_the_best_within_its_cap_in_a_search_by_flops(field, cap, figure):
    world = World(search=WIDE, models=[{"name": "device", field: cap}])
    world.finish()
    limit, ranked = (
        0.6 if figure == "latency" else cap,
        sorted(world.state.candidates, key=lambda each: -each.result.accuracy),
    )
    assert getattr(ranked[0].shipped.float32, figure) > limit
    assert picked(world, "device") == next(each for each in ranked if getattr(each.shipped.float32, figure) <= limit)


def test_a_cap_in_int8_allows_a_larger_network():
    models = [{"name": "float", "maxBytes": 40_000}, {"name": "int8", "maxBytes": 40_000, "int8": True}]
    world = World(search=WIDE, models=models)
    world.finish()
    assert picked(world, "int8").result.parameters > picked(world, "float").result.parameters


def test_a_float_model_is_not_held_against_a_later_cap_in_int8():
    world = QuickerInInt8(search=WIDE, models=[{"name": "float", "maxLatency": "5ms"}])
    world.finish()
    world.spec.models = [*world.spec.models, ModelRequest(name="int8", max_latency="1ms", int8=True)]
    world.finish()
    assert picked(world, "int8") == picked(world, "float")


def test_a_finished_pick_stands_when_the_networks_are_timed_again():
    world = World(search=WIDE, models=[{"name": "quick", "maxLatency": "0.9ms"}])
    before = world.finish().models[0].architecture
    doubled = world.state.latency_survey.result.model_copy(update={"prices": {"call": 0.2, "convolutions": 0.1}})
    world.outcome = lambda task: doubled if task.kind == "latency" else World.outcome(world, task)
    world.spec.models = [*world.spec.models, ModelRequest(name="slow", max_latency="20ms")]
    assert world.finish().models[0].architecture == before


def test_a_latency_cap_that_is_added_later_times_networks_and_trains_no_candidate():
    world = World(search=WIDE, models=[{"name": "best"}])
    assert {member.latency_ms for member in world.finish().front} == {None}
    trainings = len(world.plans("net"))
    world.spec.models = [*world.spec.models, ModelRequest(name="quick", max_latency="0.6ms")]
    status = world.finish()
    assert [model.phase for model in status.models] == ["Ready", "Ready"]
    assert all(member.latency_ms for member in status.front)
    assert len(world.plans("net")) == trainings


def test_the_front_gives_no_latency_far_past_the_networks_that_were_timed():
    world = TwoBackbones(models=[{"name": "quick", "maxLatency": "1ms", "maxFlops": "1M"}, {"name": "best"}])
    front = world.play().front
    assert {member.flops <= 2_000_000 for member in front} == {True, False}
    assert all((member.latency_ms is None) == (member.flops > 2_000_000) for member in front)


def test_networks_are_timed_again_only_for_a_cap_that_the_last_timing_did_not_cover():
    world = World(models=[{"name": "quick", "maxLatency": "1ms"}])
    counts = []
    for name, cap in (("quicker", "0.6ms"), ("slow", "20ms")):
        world.finish()
        world.spec.models = [*world.spec.models, ModelRequest(name=name, max_latency=cap)]
        world.finish()
        counts.append(len(world.started("latency")))
    assert counts == [1, 2]


def test_timing_is_given_under_a_tenth_of_the_limit():
    world = World(timeLimit="5m", models=[{"name": "quick", "maxLatency": "1ms"}])
    world.finish(seconds_each=5)
    (task,) = world.started("latency")
    assert 10 < task.seconds < 24


class QuickerInInt8(World):
    """Its models take 2 ms in float, and 0.5 ms in int8."""

    def outcome(self, task):
        if task.kind == "timing":
            is_int8 = self.started("publish")[-1].int8
            return Timing(milliseconds=2, int8_milliseconds=0.5 if is_int8 else None, threads=1, processor="abacus")
        return super().outcome(task)


class Slower(World):
    """Its first `slow` models turn out to take 2 ms."""

    slow = 1

    def outcome(self, task):
        if task.kind == "timing" and len(self.started("timing")) <= self.slow:
            return Timing(milliseconds=2, threads=1, processor="abacus")
        return super().outcome(task)


def test_a_model_that_is_measured_over_its_cap_gives_way_to_the_next():
    world = Slower(search=WIDE, models=[{"name": "quick", "maxLatency": "0.6ms"}])
    (model,) = world.finish().models
    assert len({task.shape.architecture.id for task in world.started("publish")}) == 2
    assert model.latency_ms <= 0.6
    assert model.warning is None


def test_a_machine_that_is_slower_than_it_seemed_gets_a_model_and_a_warning():
    world = Slower(search=WIDE, models=[{"name": "quick", "maxLatency": "0.6ms"}])
    world.slow = 100
    (model,) = world.finish().models
    assert "over its cap, at 2 ms" in model.warning
    assert len(world.started("publish")) <= 3


class TwoBackbones(Clockwork):
    """The one that can't compute in int8 is the more accurate, by `lead`."""

    lead = 0.01

    def __init__(self, **changes):
        space = PRETRAINED | {"backbones": [SMOOTH, PLAIN]}
        super().__init__(space=space, search={"algorithm": "guided", "population": 8}, timeLimit="15m", **changes)

    def outcome(self, task):
        result = super().outcome(task)
        for each in result.networks if task.kind == "survey" else ():
            is_smooth = Variant.of(each.architecture).backbone == SMOOTH
            each.workload = {"call": 1, PEAK: 1000, FLOAT_ONLY: int(is_smooth)}
            each.expected_accuracy += self.lead * is_smooth
        if task.kind == "train" and Variant.of(task.plan.shape.architecture).backbone == SMOOTH:
            result.accuracy += self.lead
        return result

    def backbones(self):
        return [Variant.of(each.architecture).backbone for each in self.play().models]


def test_a_capped_pick_in_int8_gets_a_network_that_computes_in_int8():
    models = [{"name": "float", "maxFlops": "5M"}, {"name": "int8", "maxFlops": "5M", "int8": True}]
    assert TwoBackbones(models=models).backbones() == [SMOOTH, PLAIN]


def test_a_network_that_computes_in_float_is_predicted_no_faster_in_int8():
    world = TwoBackbones(models=[{"name": "int8", "maxLatency": "1ms", "int8": True}])
    world.play()
    predictions = [each.shipped for each in world.state.candidates if each.result]
    assert {(each.quantises, each.int8.latency < each.float32.latency) for each in predictions} == {
        (True, True),
        (False, False),
    }


def test_int8_is_not_worth_many_points():
    world = TwoBackbones(models=[{"name": "float", "maxFlops": "5M"}, {"name": "int8", "maxFlops": "5M", "int8": True}])
    world.lead = 0.08
    assert world.backbones() == [SMOOTH, SMOOTH]


def test_adding_int8_to_a_finished_pick_keeps_its_network():
    world = TwoBackbones(
        models=[{"name": "phone", "maxFlops": "5M"}, {"name": "other", "maxFlops": "5M", "int8": True}]
    )
    world.play()
    world.spec.models = [world.spec.models[0].model_copy(update={"int8": True})]
    assert world.backbones() == [SMOOTH]
