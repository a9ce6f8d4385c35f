"""A search's metric follows from its dataset's labels."""

import pytest

from mocnn.api.errors import InputError
from mocnn.library.runs import raise_failure
from tests.support.clockwork import PRETRAINED
from tests.support.world import DATASET, World

TAGGED = DATASET.model_copy(update={"multi_label": True, "sizes": {"train": 70, "validation": 16, "test": 7}})


@pytest.mark.parametrize("algorithm", ["guided", "omopso", "random"])
def test_every_algorithm_trains_for_mean_average_precision(algorithm):
    world = World(dataset=TAGGED, search={"algorithm": algorithm})
    assert world.finish().phase == "Succeeded"
    plans = [each.task.plan for each in world.tasks.values() if each.task.kind == "train"]
    assert {plan.shape.metric for plan in plans} == {"meanAveragePrecision"}


def test_its_baseline_is_the_classes_mean_prevalence():
    assert World(dataset=TAGGED).begin().dataset.baseline_accuracy == pytest.approx((15 + 5) / 2 / 16)


@pytest.mark.parametrize(("dataset", "metric"), [(TAGGED, "balancedAccuracy"), (DATASET, "meanAveragePrecision")])
def test_a_metric_that_does_not_suit_the_labels_is_refused(dataset, metric):
    assert World(dataset=dataset, search={"metric": metric}).finish().reason == "InvalidSpec"


def test_a_search_that_was_refused_for_asking_for_accuracy_goes_on_without_it():
    world = World(dataset=TAGGED, search={"metric": "accuracy"})
    world.finish()
    world.spec.search.metric = None
    assert world.finish().dataset.metric == "meanAveragePrecision"


def test_a_refused_metric_is_the_users_to_correct():
    world = World(dataset=TAGGED, search={"metric": "accuracy"})
    world.finish()
    with pytest.raises(InputError):
        raise_failure(world.state)


@pytest.mark.parametrize("algorithm", ["omopso", "guided", "random"])
@pytest.mark.parametrize("space", [{}, PRETRAINED], ids=["scratch", "transfer"])
def test_every_method_and_algorithm_publishes_by_mean_average_precision(space, algorithm):
    world = World(dataset=TAGGED, space=space, search={"algorithm": algorithm}, models=[{"name": "best"}])
    world.finish()
    assert world.state.ready_models()["best"].card.metric == "meanAveragePrecision"
