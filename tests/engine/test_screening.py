"""How a search uses the screen of pretrained networks."""

import pytest

from tests.support.world import World, outcome, probed

SPACE = {"blocks": None, "backbones": ["tiny.in1k"], "resolution": {"min": 48, "max": 224, "step": 16}}
MODELS = [{"name": "small", "maxFlops": "1M"}, {"name": "best"}]


def screened(algorithm="guided", models=MODELS, **changes):
    return World(
        space=SPACE,
        search={"algorithm": algorithm},
        training={"recipe": "fast", "maxEpochs": 300},
        models=models,
        **changes,
    )


def tasks_of(world, kind):
    return [attempt.task for attempt in world.tasks.values() if attempt.task.kind == kind]


@pytest.mark.parametrize("algorithm", ["guided", "omopso"])
def test_the_first_trainings_are_the_most_promising_for_each_model(algorithm):
    world = screened(algorithm)
    assert world.finish().phase == "Succeeded"
    networks = world.state.surveys["survey"].result.networks
    first = [task.architecture for task in tasks_of(world, "candidate")[:4]]
    for cap in (1e6, 1e12):
        best = max(each.expected_accuracy for each in networks if each.flops <= cap)
        assert best in [probed(each).expected_accuracy for each in first]


def test_the_two_first_networks_for_a_cap_trade_depth_for_resolution_differently():
    world = screened(parallelism=1, models=[{"name": "small", "maxFlops": "6M"}])
    world.finish()
    tried = dict.fromkeys(task.architecture.id for task in tasks_of(world, "candidate"))
    networks = {each.architecture.id: each for each in world.state.surveys["survey"].result.networks}
    first, rival, *_ = (networks[each].architecture.variables for each in tried if networks[each].flops <= 6e6)
    assert abs(first["droppedStages"] - rival["droppedStages"]) > 2


@pytest.mark.parametrize("algorithm", ["guided", "omopso", "random"])
def test_nothing_is_fine_tuned_that_a_time_limit_would_cut_to_under_four_epochs(algorithm):
    world = screened(algorithm, timeLimit="10m")
    assert world.finish(seconds_each=1).phase == "Succeeded"
    tuned = [task for task in tasks_of(world, "candidate") if task.architecture.variables["fineTune"]]
    assert tuned
    assert all(4 * probed(task.architecture).epoch_seconds <= task.seconds for task in tuned)


@pytest.mark.parametrize(("control", "distilled"), [(0.1, True), (1.0, False)])
def test_final_models_are_distilled_unless_the_control_did_better(control, distilled):
    world = screened()
    while not world.step().phase.is_final:
        for name in world.running:
            world.complete(name)
            if name.startswith("control"):
                result = outcome(world.tasks[name].task).model_copy(update={"accuracy": control})
                world.store.save(world.tasks[name].result_key, result)
    assert world.tasks["control-1"].task.teacher is None
    small = min(tasks_of(world, "model"), key=lambda task: probed(task.architecture).flops)
    assert small.architecture.variables["fineTune"]
    assert (small.teacher is not None) == distilled


def test_a_final_model_trains_as_its_candidates_did_only_longer():
    settings = {"recipe": "fast", "maxEpochs": 1, "augmentation": "none", "learningRate": 1e-4, "batchSize": 8}
    world = World(space=SPACE, search={"algorithm": "guided"}, training=settings, models=MODELS[:1])
    world.finish()
    (task,) = tasks_of(world, "model")
    assert (task.epochs, task.recipe.augmentation, task.recipe.learning_rate, task.recipe.batch_size) == (
        2,
        "none",
        1e-4,
        8,
    )


def test_a_short_search_with_the_default_models_reaches_the_cheap_end():
    training, models = {"recipe": "fast", "maxEpochs": 300}, [{"name": "best"}, {"name": "knee", "pick": "knee"}]
    world = World(
        space=SPACE, search={"algorithm": "guided"}, training=training, models=models, timeLimit="6m", parallelism=1
    )
    status = world.finish(seconds_each=30)
    assert status.trained <= 5
    assert status.front[0].flops < status.front[-1].flops / 3
