import pytest
from pydantic import ValidationError

from mocnn.api.status import Cause
from mocnn.api.training import Training
from tests.support.world import World, outcome

FAST = {"recipe": "fast", "maxEpochs": 10, "augmentation": "none"}
SEARCH = {"algorithm": "random", "population": 2, "generations": 20}
SHORT_BY = 0.2


class ShortScoresLower(World):
    def complete(self, name):
        super().complete(name)
        if name.startswith("short"):
            result = outcome(self.tasks[name].task)
            result.accuracy -= SHORT_BY
            self.store.save(self.tasks[name].result_key, result)


def test_only_what_might_reach_the_front_is_trained_in_full():
    world = ShortScoresLower(training=FAST | {"shortEpochs": 2}, search=SEARCH)
    status = world.finish()
    state, plain = world.state, World("other", world.store, training=FAST, search=SEARCH)
    pruned = [candidate for candidate in state.candidates if candidate.is_pruned]
    assert (status.phase, status.failed, status.trained) == ("Succeeded", 0, 40 - len(pruned))
    assert len(pruned) >= 3
    assert {attempt.task.epochs for name, attempt in world.tasks.items() if name.startswith("short")} == {2}
    assert all(each.gpu_seconds and each.short.result_key in state.cached_keys() for each in pruned)

    everything = plain.finish()
    assert (everything.front, everything.trained) == (status.front, len(pruned))  # the rest came from the cache
    told = {tuple(point): accuracy for point, accuracy in state.strategy["results"]}
    assert told == pytest.approx({each.point: each.result.accuracy for each in plain.state.candidates})


def test_a_short_score_is_not_on_the_front_and_a_failed_trial_fails_its_candidate():
    world = ShortScoresLower(training=FAST | {"shortEpochs": 2})
    world.begin()
    first, second = world.running[:2]
    world.complete(first)
    world.end(second, Cause(reason="OutOfMemory", message="It was killed."))
    status = world.step()
    assert (status.front, status.trained, [each.reason for each in status.failures]) == ([], 0, ["OutOfMemory"])
    assert world.finish().phase == "Succeeded"


def test_a_trial_as_long_as_the_training_is_skipped():
    world = World(training=FAST | {"shortEpochs": 10})
    world.finish()
    assert not any(candidate.short for candidate in world.state.candidates)


@pytest.mark.parametrize("paper", [{"recipe": "paper"}, {"patience": 3}, {"learningRate": 0.1}])
def test_short_trials_are_refused_for_the_paper_recipe(paper):
    with pytest.raises(ValidationError, match="only for recipe fast"):
        Training(shortEpochs=2, **paper)


@pytest.mark.parametrize(("recipe", "timed"), [("fast", True), ("paper", False)])
def test_guided_learns_the_seconds_of_fast_trainings(recipe, timed):
    world = World(training={"recipe": recipe}, search={"algorithm": "guided", "generations": 1})
    world.finish()
    assert ("seconds" in world.state.strategy) is timed
