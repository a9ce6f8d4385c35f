"""A search's metric follows from its dataset's labels."""

import pytest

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
