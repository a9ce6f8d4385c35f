"""A search that starts from an earlier one, and one that trains a known architecture with no search."""

import pytest

from mocnn.api.search import ModelRequest
from mocnn.documents.dataset import Changes
from mocnn.documents.files import Checksum, StoredFile
from mocnn.engine.prune import prunable
from mocnn.engine.stored import load_state
from mocnn.kinds.search.origin import origin_of, settle_origin
from mocnn.local.origin import start_from_earlier
from tests.support.clockwork import PHOTOS, PRETRAINED, Clockwork
from tests.support.specs import dense

LEDGER = StoredFile(key="splits/ledger", checksum=Checksum())
MODELS = [{"name": "phone", "maxFlops": "1M"}, {"name": "tablet", "maxFlops": "3M"}]
SEARCH = {"space": PRETRAINED, "search": {"algorithm": "guided"}, "models": MODELS}
CHANGES = Changes(since=PHOTOS.digest, ledger=LEDGER, has_same_pixels=True, kept=3400)
MORE_PHOTOS = PHOTOS.model_copy(update={"digest": "e" * 32, "changes": CHANGES})


def may(**changes):
    world = Clockwork(uid="may", dataset=PHOTOS.model_copy(update={"ledger": LEDGER}), **SEARCH | changes)
    world.spec.time_limit = "30m"
    return world


def june(earlier, dataset=MORE_PHOTOS, **changes):
    settings = SEARCH | {"startFrom": "may", "timeLimit": "8m"} | changes
    world = Clockwork(uid="june", store=earlier.store, dataset=dataset, **settings)
    world.search.metadata.name, world.searches = "june", {"may": "may"}
    return world


@pytest.fixture
def earlier():
    world = may()
    assert world.play().phase == "Succeeded"
    return world


def test_each_pick_goes_on_from_the_weights_of_its_earlier_model(earlier):
    world = june(earlier)
    assert world.play().phase == "Succeeded"
    published = {task.network.weights.key for task in earlier.started("publish")}
    assert {plan.parent.weights.key for plan in world.plans()[:2]} == published


def test_a_retraining_with_no_time_for_the_strongest_network_spends_it_on_no_weaker_one():
    models = [*MODELS, {"name": "best"}]
    first = may(models=models)
    first.play()
    world = june(first, models=models, timeLimit="5m")
    assert world.play().phase == "Succeeded"
    shapes = {plan.shape.architecture.id for plan in world.plans() if plan.recipe.name != "frozen"}
    assert shapes == {choice.architecture.id for choice in first.state.choices[:2]}


def test_the_split_is_told_how_much_of_the_validation_images_those_models_saw(earlier):
    world = june(earlier)
    world.step()
    (ancestor,) = world.started("prepare")[0].ancestors
    assert ancestor.held_out == min(task.network.held_out for task in earlier.started("publish")) == 0.5


def test_no_weights_are_inherited_unless_the_split_went_by_the_earlier_search(earlier):
    world = june(earlier, dataset=MORE_PHOTOS.model_copy(update={"changes": None, "notes": []}))
    status = world.play()
    assert status.phase == "Succeeded"
    assert not any(plan.parent and plan.parent.is_inherited for plan in world.plans())
    assert "only its shapes are used" in status.dataset.notes[0]


def test_two_earlier_searches_of_one_split_are_not_taken_for_each_other(earlier):
    """Were both offered, the images might be split for the first, and the second's networks inherited."""
    second = june(earlier, dataset=PHOTOS.model_copy(update={"ledger": LEDGER, "changes": CHANGES}))
    second.play()
    third = second.state
    third.origin = origin_of(second.state, second.spec, was_named=False)
    split_for = next(each.ancestor.name for each in third.origin.choices if each.ancestor.was_named)
    settle_origin(third)
    assert third.origin.ancestor.name == split_for


@pytest.mark.parametrize(("is_finished", "ancestor"), [(False, PHOTOS), (True, MORE_PHOTOS)])
def test_a_folders_next_run_passes_over_a_retraining_that_was_stopped_early(earlier, is_finished, ancestor):
    last = june(earlier)
    last.play(until=lambda status: status.phase.is_final if is_finished else status.trained)
    july = last.search.model_copy(deep=True)
    july.metadata.uid = "july"
    start_from_earlier(july, last.state, last.store)
    assert load_state(last.store, "july").origin.ancestor.dataset.digest == ancestor.digest


def test_a_retrained_model_does_not_report_the_earlier_searchs_score(earlier):
    known = {"name": "known", "architecture": earlier.state.choices[0].architecture.plain()}
    world = june(earlier, search={"generations": 0}, models=[known])
    world.play()
    card = world.state.ready_models()["known"].card
    assert card.grew_from
    assert card.validation_accuracy is None


def test_a_pick_whose_earlier_weights_are_gone_is_trained_from_the_backbone(earlier):
    for task in earlier.started("publish"):
        earlier.store.delete(task.network.weights.key)
    assert june(earlier).play().phase == "Succeeded"


def test_pruning_leaves_the_weights_that_a_retraining_is_about_to_need(earlier):
    world = june(earlier)
    world.step()
    pruned = {entry.key for entry in prunable(world.store, ["may"], lambda holder: holder.uid == "june")}
    assert world.state.origin.networks
    assert not pruned & {each.weights.key for each in world.state.origin.networks}


@pytest.mark.parametrize(("removed", "is_pruned"), [([], False), (["may"], False), (["may", "june"], True)])
def test_a_ledger_is_pruned_with_the_last_search_that_holds_it(earlier, removed, is_pruned):
    earlier.store.write(LEDGER.key, b"x")
    june(earlier).step()
    assert (LEDGER.key in {entry.key for entry in prunable(earlier.store, removed, lambda _: False)}) == is_pruned


def test_it_waits_for_the_earlier_search_to_end_and_that_time_is_not_counted():
    first = may()
    first.step()
    world = june(first)
    world.step()
    assert world.step(3600).reason == "WaitingForSearch"
    first.play()
    assert world.play().phase == "Succeeded"
    assert world.state.clock.spent < 8 * 60


def test_a_deleted_search_is_found_by_its_uid(earlier):
    world = june(earlier)
    world.searches = {}
    assert world.step().phase == "Preparing"


def test_a_search_of_another_family_is_refused(earlier):
    assert "family pretrained" in june(earlier, space={"family": "densenet"}).step().message


def test_networks_that_were_trained_from_nothing_are_inherited_too():
    scratch = {"space": {}, "search": {"algorithm": "random"}, "models": [{"name": "best"}]}
    first = may(**scratch)
    first.play()
    world = june(first, **scratch)
    assert world.play().phase == "Succeeded"
    assert world.plans()[0].parent.weights == first.started("publish")[0].network.weights


def test_with_no_generations_a_named_architecture_is_all_that_is_trained():
    world = Clockwork(search={"generations": 0})
    world.spec.models = [ModelRequest(name="known", architecture=dense([2, 8, 2, 8]))]
    status = world.play()
    assert [model.phase for model in status.models] == ["Ready"]
    assert [plan.shape.architecture for plan in world.plans()] == [dense([2, 8, 2, 8])]


def test_with_no_generations_a_retraining_trains_little_but_its_picks(earlier):
    world = june(earlier, search={"algorithm": "guided", "generations": 0})
    assert world.play().phase == "Succeeded"
    shapes = {plan.shape.architecture.id for plan in world.plans() if plan.recipe.name != "frozen"}
    assert shapes == {choice.architecture.id for choice in earlier.state.choices}


def test_labels_are_checked_once_by_the_strongest_teacher(earlier):
    (task,) = earlier.started("labels")
    assert task.judge.architecture == task.shape.architecture
    assert task.judge.architecture.variables["resolution"] >= 160
