"""A model is a trained network, published: which network that is, and what happens when files are lost."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from mocnn.api.search import ModelRequest
from mocnn.api.status import Cause
from mocnn.api.training import FinalTraining
from mocnn.documents.plan import Plan
from mocnn.engine.prune import prunable
from mocnn.kinds.search import advance
from mocnn.kinds.search.records import Choice
from mocnn.store import keys
from tests.support.clockwork import PRETRAINED, Clockwork
from tests.support.world import CONTENT

FEW = {"algorithm": "random", "population": 6, "generations": 1}
BEST = [{"name": "best"}]


class Overfitting(Clockwork):
    def outcome(self, task):
        result = super().outcome(task)
        if task.kind == "train" and task.plan.parent:
            result.accuracy = result.parent_accuracy - 0.006
        return result


def finished(kind=Clockwork, **changes):
    world = kind(**{"search": FEW, "models": BEST} | changes)
    assert world.play().phase == "Succeeded"
    world.tasks.clear()
    return world


def card(world, name="best"):
    return world.state.ready_models()[name].card


def kinds(world):
    assert world.play().phase == "Succeeded"
    return [attempt.task.kind for attempt in world.tasks.values()]


def weights(world):
    return {entry.key for entry in world.store.entries(keys.NETWORKS)}


def test_a_pick_is_trained_further_from_its_candidates_weights():
    world = Clockwork(search=FEW, models=BEST)
    world.play()
    (plan,) = world.plans("model")
    assert plan.parent == world.state.candidate_for(plan.shape.architecture).result
    assert [each.epochs for each in (*card(world).grew_from, card(world).training)] == [13, 39]


def test_further_training_that_scores_worse_is_not_published():
    assert card(finished(Overfitting)).grew_from == []


def test_further_training_that_fails_leaves_the_candidate_as_the_model():
    world = Clockwork(search=FEW, models=BEST)
    world.play(until=lambda status: status.phase == "TrainingModels")
    world.end(world.running[0], Cause(reason="OutOfMemory", message="It was killed."))
    (model,) = world.play().models
    assert model.phase == "Ready"
    assert "OutOfMemory" in model.warning


def test_the_papers_final_training_starts_from_nothing_on_every_image():
    world = Clockwork(search=FEW, models=BEST, training={"recipe": "paper", "maxEpochs": 20})
    world.play()
    (plan,) = world.plans("model")
    assert plan.parent is None
    assert plan.held_out == 0


@pytest.mark.parametrize("limit", [None, "10m"])
def test_a_model_added_to_a_finished_search_is_only_published(limit):
    world = finished(timeLimit=limit)
    world.spec.models.append(ModelRequest(name="least", pick="cheapest"))
    assert kinds(world) == ["publish"]


def test_another_format_is_only_published():
    world = finished()
    world.spec.models[0].int8 = True
    assert kinds(world) == ["publish", "timing"]


def test_a_changed_final_training_continues_the_model():
    world = finished(timeLimit="10m")
    world.spec.final_training = FinalTraining(epochs=5)
    assert kinds(world) == ["train", "publish"]
    assert card(world).training.epochs == 5


def test_a_pick_whose_weights_are_gone_is_trained_again_from_its_plan():
    world = finished()
    world.store.delete_folder(keys.NETWORKS)
    world.spec.models.append(ModelRequest(name="least", pick="cheapest"))
    assert kinds(world) == ["train", "publish"]
    assert world.plans() == [world.state.candidate_for(card(world, "least").architecture).plan]


@pytest.mark.parametrize("left", [None, CONTENT[:9]], ids=["removed", "halved"])
def test_a_models_lost_file_is_published_again(left):
    world = finished()
    file = world.state.ready_models()["best"].file(keys.ONNX)
    world.store.write(file, left) if left else world.store.delete(file)
    assert kinds(world) == ["publish"]
    assert world.store.read(file) == CONTENT


def test_a_lost_backbone_is_fetched_again():
    world = Clockwork(space=PRETRAINED, search=FEW)
    world.play(until=lambda status: status.trained)
    world.store.delete_folder(keys.ASSETS)
    assert world.play().phase == "Succeeded"
    assert world.state.fetching.attempts == 2


def test_only_weights_that_a_pick_could_choose_outlast_the_room_for_spare_ones(monkeypatch):
    monkeypatch.setattr(advance, "_SPARE_WEIGHTS_BYTES", 2 * len(CONTENT))
    world = finished(search=FEW | {"population": 30})
    assert len(weights(world) - world.state.needed_weights()) == 2
    assert weights(world) >= world.state.needed_weights()


def test_pruning_leaves_the_weights_of_the_front_and_of_the_models():
    world = finished(search=FEW | {"population": 30})
    for entry in prunable(world.store, [], lambda _: False):
        world.store.delete(entry.key)
    assert len(weights(world)) < 30
    world.spec.models += [ModelRequest(name=each.id, candidate=each.id) for each in world.step().front]
    assert "train" not in kinds(world)


def test_a_plan_cannot_hold_out_what_its_parent_trained_on():
    world = Clockwork(search=FEW, models=BEST)
    world.play()
    (record,) = world.state.later_trainings()
    with pytest.raises(ValidationError, match="has trained on"):
        Plan(**dict(record.plan) | {"parent": record.result, "held_out": 1})


EDITS = {
    "more time": lambda spec: setattr(spec, "time_limit", f"{int(spec.time_limit[:-1]) + 8}m"),
    "more candidates": lambda spec: setattr(spec.search, "generations", spec.search.generations + 1),
    "another model": lambda spec: spec.models.append(ModelRequest(name=f"m{len(spec.models)}", pick="knee")),
    "paper": lambda spec: setattr(spec, "final_training", FinalTraining(recipe="paper", epochs=8)),
    "fast": lambda spec: setattr(spec, "final_training", FinalTraining(epochs=8)),
}


@settings(max_examples=20)
@given(
    st.sampled_from([{}, PRETRAINED]), st.sampled_from([None, 2]), st.lists(st.sampled_from(sorted(EDITS)), max_size=4)
)
def test_no_network_is_ranked_by_or_taught_from_rows_that_it_or_an_ancestor_has_seen(space, short, edits):
    training = {"recipe": "fast", "maxEpochs": 300, "shortEpochs": short}
    world = Clockwork(space=space, search=FEW, models=BEST, training=training, timeLimit="8m")
    for edit in [*edits, "more time"]:
        world.play()
        EDITS[edit](world.spec)
    assert world.play().phase == "Succeeded"

    plans = {plan.digest: plan for plan in world.plans()}

    def unseen(plan):
        """The share of the validation split, by what was really trained and not by what the results say."""
        return min(plan.held_out, unseen(plans[plan.parent.weights.checksum.sha256])) if plan.parent else plan.held_out

    assert all(unseen(plan) == plan.held_out for plan in plans.values())
    assert all(unseen(plans[each.plan.digest]) == 1 for each in world.state.candidates if each.result)
    teachers = [plan.teacher.weights for plan in plans.values() if plan.teacher and plan.teacher.weights]
    assert all(unseen(plans[each.checksum.sha256]) == 1 for each in teachers)
    assert all(
        unseen(plans[task.network.weights.checksum.sha256]) == task.network.held_out
        for task in world.started("publish")
    )


def test_an_unmet_cap_of_a_finished_search_starts_no_work():
    world = finished()
    least = min(candidate.result.flops for candidate in world.state.candidates)
    world.spec.models.append(request := ModelRequest(name="tiny", max_flops=least - 1))
    state = world.state
    state.choices.append(Choice(request=request, failure=Cause(reason="NoSuchNetwork", message="")))
    world.store.save(state.key, state)
    assert kinds(world) == []


def test_a_promoted_trial_that_ends_worse_keeps_its_short_weights():
    world = finished(Overfitting, training={"recipe": "fast", "maxEpochs": 300, "shortEpochs": 2})
    assert card(world).training.epochs == 2
