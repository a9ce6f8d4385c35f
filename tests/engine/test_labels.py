"""When a search has its labels checked, and by which network."""

from mocnn.api.search import ModelRequest
from mocnn.api.status import Cause
from mocnn.documents.cards import TEST_LOGITS
from mocnn.documents.results import TrainedNetwork
from mocnn.families.pretrained import Variant
from mocnn.kinds.search.methods import method_of
from tests.support.clockwork import PRETRAINED, Clockwork
from tests.support.world import World

BEST = [{"name": "best"}]


class FailingCheck(World):
    """Its first check of the labels runs out of memory."""

    def complete(self, name):
        if name == "labels-1":
            self.end(name, Cause(reason="OutOfMemory", message="Too much."))
        else:
            super().complete(name)


def test_a_search_does_not_fail_with_its_check():
    assert FailingCheck(models=BEST).finish().phase == "Succeeded"


def test_an_edit_tries_a_failed_check_again():
    world = FailingCheck(models=BEST)
    world.finish()
    world.spec.parallelism = 1
    world.finish()
    assert world.state.label_check.result


def test_labels_are_checked_when_a_finished_search_gets_its_first_model():
    world = World(models=[])
    world.finish()
    world.spec.models = [ModelRequest(name="best")]
    world.finish()
    assert world.state.label_check.result


def test_a_further_model_does_not_check_them_again():
    world = World(models=BEST)
    world.finish()
    world.spec.models = [*world.spec.models, ModelRequest(name="knee", pick="knee")]
    world.finish()
    assert len(world.started("labels")) == 1


def test_the_strongest_models_test_spares_the_check_a_second_pass():
    world = Clockwork(space=PRETRAINED, search={"algorithm": "random"}, models=BEST)
    world.play()
    (check,) = world.started("labels")
    assert check.test_logits == world.state.ready_models()["best"].files[TEST_LOGITS]


def test_a_weaker_model_does_not_judge_the_test_labels():
    world = Clockwork(space=PRETRAINED, search={"algorithm": "guided"}, models=[{"name": "least", "pick": "cheapest"}])
    world.play()
    (check,) = world.started("labels")
    assert check.test_logits is None


def test_a_judge_that_must_pass_every_image_does_not_wait_for_the_models():
    world = Clockwork(search={"algorithm": "random"}, models=BEST, timeLimit="15m")
    world.play(until=lambda _: world.started("labels"))
    assert not world.started("publish")
    assert world.started("labels")[0].seconds == 120


class Outshone(Clockwork):
    """Every network that was taught scores a little above the fine-tuned ones that can teach."""

    def outcome(self, task):
        result = super().outcome(task)
        if isinstance(result, TrainedNetwork) and task.plan.recipe.name == "fineTune":
            result.accuracy = 0.95 if result.can_teach else 0.951
        return result


def test_a_teacher_whose_weights_are_gone_is_no_judge():
    world = Outshone(space=PRETRAINED, search={"algorithm": "random"}, models=BEST)
    world.play()
    lost = world.started("labels")[0].judge.weights
    world.store.delete(lost.key)
    world.spec.max_gpu_hours = 100
    world.play()
    assert world.started("labels")[1].judge.weights != lost


class FrozenIsBest(Clockwork):
    """Fine-tuning only makes its networks worse."""

    def outcome(self, task):
        result = super().outcome(task)
        if isinstance(result, TrainedNetwork):
            result.accuracy = 0.95 if task.plan.recipe.name == "frozen" else 0.8
        return result


def test_a_frozen_candidate_that_outdoes_the_teacher_judges_by_its_stored_features():
    world = FrozenIsBest(space=PRETRAINED, search={"algorithm": "random"}, models=BEST)
    world.play()
    state = world.state
    survey = state.surveys["survey"].result
    candidate = survey.teacher
    survey.teacher = Variant(backbone="tiny.in1k", resolution=48, fine_tune=False).architecture
    judge = method_of(state).judge()
    assert judge.architecture == candidate
