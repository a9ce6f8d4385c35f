"""Searches whose cost is not FLOPs."""

import pytest

from mocnn.api.status import Cause
from mocnn.kube.jobs.manifest import TrainerImage, build_job
from tests.support.world import World

WIDE = {"algorithm": "random", "population": 60, "generations": 1}


def test_the_front_is_in_the_chosen_cost():
    fronts = {cost: World(search=WIDE | {"cost": cost}).finish().front for cost in ("flops", "parameters", "latency")}
    for cost, field in (("flops", "flops"), ("parameters", "parameters"), ("latency", "latency_ms")):
        costs = [getattr(member, field) for member in fronts[cost]]
        assert costs == sorted(set(costs))
    assert len({tuple(member.id for member in front) for front in fronts.values()}) == 3


@pytest.mark.parametrize("algorithm", ["omopso", "guided", "random"])
def test_both_caps_hold(algorithm):
    world = World(search={"algorithm": algorithm, "cost": "latency"}, space={"maxLatency": "0.7ms", "maxFlops": "300K"})
    assert world.finish().trained > 4
    assert all(each.shipped.float32.latency <= 0.7 and each.result.flops <= 300_000 for each in world.state.candidates)


def test_a_cap_below_the_fastest_network_names_it():
    status = World(search={"cost": "latency"}, space={"maxLatency": "100us"}).finish()
    assert status.reason == "NothingFits"
    assert "predicted to take 0.4 ms" in status.message


def test_picks_keep_their_limits_and_models_are_timed_one_at_a_time():
    models = [{"name": "quick", "maxLatency": "0.6ms"}, {"name": "lean", "maxFlops": "150K"}]
    world = World(search=WIDE | {"cost": "latency"}, models=models)
    while not (status := world.step()).phase.is_final:
        assert len(world.running) == 1 or not any(name.startswith("timing") for name in world.running)
        for name in world.running:
            world.complete(name)
    candidates = sorted(world.state.candidates, key=lambda each: -each.result.accuracy)
    assert [(model.architecture, model.latency_ms) for model in status.models] == [
        (next(world.state.architecture(each) for each in candidates if each.shipped.float32.latency <= 0.6), 0.45),
        (next(world.state.architecture(each) for each in candidates if each.result.flops <= 150_000), 0.45),
    ]
    assert status.latency.median_error == 0.04


def test_timing_runs_on_its_own_nodes_without_a_gpu():
    trainer = {"gpus": 1, "nodeSelector": {"pool": "gpu"}, "runtimeClassName": "nvidia"}
    latency = {"nodeSelector": {"pool": "edge"}, "threads": 2}
    world = World(search={"cost": "latency"}, latency=latency, trainer=trainer, models=[{"name": "best"}])
    world.finish()
    pods = {
        attempt.task.kind: build_job(world.search, attempt, TrainerImage("", "", []))["spec"]["template"]["spec"]
        for attempt in world.tasks.values()
    }
    assert pods["train"]["nodeSelector"] == {"pool": "gpu"}
    assert "nvidia.com/gpu" not in pods["publish"]["containers"][0]["resources"]["limits"]
    for pod in (pods["latency"], pods["timing"]):
        assert pod["nodeSelector"] == {"pool": "edge"}
        assert pod["containers"][0]["resources"]["requests"]["cpu"] == 2
        assert pod["containers"][0]["resources"]["requests"]["memory"] == "1Gi"
        assert "nvidia" not in str(pod)


def test_a_failed_latency_survey_fails_the_search_until_an_edit():
    world = World(search={"cost": "latency"})
    world.begin()
    world.end("latency-1", Cause(reason="OutOfMemory", message=""))
    assert world.step().phase == "Failed"
    assert world.step().reason == "OutOfMemory"
    world.spec.parallelism = 2
    assert world.finish().phase == "Succeeded"
