"""How a search uses the survey of pretrained networks."""

import pytest

from mocnn.families.pretrained import Variant
from mocnn.kinds.search.methods import method_of
from tests.support.clockwork import PRETRAINED, Clockwork
from tests.support.world import probed

MODELS = [{"name": "small", "maxFlops": "1M"}, {"name": "best"}]


def searched(algorithm="guided", models=MODELS, **changes):
    world = Clockwork(space=PRETRAINED, search={"algorithm": algorithm}, models=models, **changes)
    assert world.play().phase == "Succeeded"
    return world


def candidates(world):
    return [probed(plan.shape.architecture) for plan in world.plans("net")]


@pytest.mark.parametrize("algorithm", ["guided", "omopso"])
@pytest.mark.parametrize("cap", [1e6, 1e12])
def test_the_first_trainings_are_the_most_promising_for_each_model(algorithm, cap):
    world = searched(algorithm)
    best = max(each.expected_accuracy for each in world.state.surveys["survey"].result.networks if each.flops <= cap)
    assert best in [each.expected_accuracy for each in candidates(world)[:4]]


def test_the_two_first_networks_for_a_cap_trade_depth_for_resolution_differently():
    world = searched(parallelism=1, models=[{"name": "small", "maxFlops": "6M"}])
    first, rival, *_ = (each.architecture.variables for each in candidates(world) if each.flops <= 6e6)
    assert abs(first["droppedStages"] - rival["droppedStages"]) > 2


@pytest.mark.parametrize("algorithm", ["guided", "omopso", "random"])
def test_nothing_is_fine_tuned_that_a_time_limit_would_cut_to_under_four_epochs(algorithm):
    tuned = [plan.epochs for plan in searched(algorithm, timeLimit="10m").plans() if plan.recipe.name == "fineTune"]
    assert min(tuned) >= 4


TWO_CAPS = [{"name": "small", "maxFlops": "1M"}, {"name": "medium", "maxFlops": "4M"}, {"name": "best"}]


@pytest.fixture(scope="module")
def lineage():
    return searched(models=TWO_CAPS, timeLimit="60m", parallelism=4)


def test_a_capped_picks_network_waits_to_be_cut_from_the_next_larger(lineage):
    medium, small = (each for each in lineage.state.candidates[:2])
    assert small.plan.parent.architecture == medium.plan.shape.architecture


def further_trainings(world):
    return [plan for plan in world.plans("model") if plan.recipe.name == "fineTune"]


def test_a_pick_is_trained_further_at_a_third_of_its_candidates_rate(lineage):
    plan, *_ = further_trainings(lineage)
    candidate = lineage.state.candidate_for(plan.shape.architecture)
    assert plan.recipe.learning_rate == pytest.approx(candidate.plan.recipe.learning_rate / 3, rel=0.01)


@pytest.mark.parametrize("section", ["training", "finalTraining"])
def test_a_pick_is_trained_further_at_the_rate_that_is_given(section):
    world = searched(**{section: {"recipe": "fast", "learningRate": 0.0005}})
    assert {plan.recipe.learning_rate for plan in further_trainings(world)} == {0.0005}


def test_a_pick_that_has_no_candidate_is_trained_at_the_full_rate(lineage):
    method, architecture = method_of(lineage.state), further_trainings(lineage)[0].shape.architecture
    assert method.final(architecture, None).recipe.learning_rate == method.candidate(architecture).recipe.learning_rate


def test_a_network_is_cut_only_from_one_that_contains_it(lineage):
    cut = [(plan.parent.architecture, plan.shape.architecture) for plan in lineage.plans("net") if plan.parent]
    assert cut
    assert all(Variant.of(larger).contains(Variant.of(smaller)) for larger, smaller in cut)


def test_the_frozen_network_teaches_until_a_trained_one_is_better(lineage):
    assert lineage.plans("net")[0].teacher.architecture == lineage.state.surveys["survey"].result.teacher
    best = max((each.result for each in lineage.state.candidates if each.result), key=lambda each: each.accuracy)
    assert {plan.teacher.weights.key for plan in lineage.plans("model") if plan.teacher} == {best.weights.key}


@pytest.mark.parametrize(("lead", "is_taught"), [(0.02, True), (0.08, False)])
def test_only_a_clear_lead_over_the_teacher_ends_distilling(lineage, lead, is_taught):
    state = lineage.state
    best = max(each.result.accuracy for each in state.candidates if each.result)
    student = state.candidates[1].result.model_copy(update={"accuracy": best + lead})
    assert bool(method_of(state).final(student.architecture, student).teacher) == is_taught


def test_a_training_whose_teacher_is_lost_is_planned_again():
    world = Clockwork(space=PRETRAINED, search={"algorithm": "guided"}, models=MODELS, timeLimit="60m")
    world.play(until=lambda status: status.phase == "TrainingModels")
    lost = next(plan.teacher.weights for plan in world.plans("model") if plan.teacher)
    world.store.delete(lost.key)
    world.step()
    world.step()
    assert world.running
    assert not any(lost in world.tasks[name].task.plan.inputs for name in world.running)


@pytest.mark.parametrize("algorithm", ["guided", "omopso", "random"])
def test_every_algorithm_searches_the_width(algorithm):
    world = searched(algorithm)
    proposed = [each for each in world.state.candidates if each.generation > 1]
    assert {Variant.of(world.state.architecture(each)).width for each in proposed} == {0.5, 1}


def test_a_pick_trains_as_its_candidate_did_only_longer():
    settings = {"recipe": "fast", "maxEpochs": 1, "augmentation": "none", "learningRate": 1e-4, "batchSize": 8}
    world = searched(training=settings, models=MODELS[:1])
    (plan,) = world.plans("model")
    assert plan.recipe == world.plans("net")[0].recipe
    assert plan.epochs == 2


@pytest.mark.parametrize("setting", [{"learningRate": 3e-4}, {"patience": 3}], ids=str)
def test_a_setting_sets_only_itself(setting):
    plain, changed = (searched(training={"recipe": None, "maxEpochs": 300} | each).plans()[0] for each in ({}, setting))
    assert changed.recipe.plain() == plain.recipe.plain() | setting
    assert changed.model_copy(update={"recipe": plain.recipe}) == plain


@pytest.mark.parametrize("minutes", range(4, 10))
def test_the_strongest_network_is_one_that_there_is_still_time_for_at_its_turn(minutes):
    state = searched(models=TWO_CAPS, timeLimit=f"{minutes}m").state
    (strongest,) = (each for each in state.candidates if each.point == state.strongest)
    assert strongest.result


def test_a_short_search_with_the_default_models_reaches_the_cheap_end():
    world = searched(models=[{"name": "best"}, {"name": "knee", "pick": "knee"}], timeLimit="10m")
    front = world.step().front
    assert front[0].flops < front[-1].flops / 3


def test_a_pick_is_fine_tuned_by_its_own_defaults_after_candidates_of_the_papers_recipe():
    (plan,) = searched(training={"recipe": "paper", "maxEpochs": 2}, models=MODELS[:1]).plans("model")
    assert plan.recipe.name == "fineTune"
    assert plan.recipe.augmentation == "crop"


def test_a_given_architecture_may_leave_out_variables():
    variables = {"backbone": "tiny.in1k", "droppedStages": 3, "resolution": 88, "width": 0.625}
    world = searched(models=[{"name": "given", "architecture": {"variables": variables}}], timeLimit="10m")
    assert world.step().models[0].phase == "Ready"


@pytest.mark.parametrize(
    ("backbone", "factor"),
    [
        ("mobilenetv3_large_100.ra_in1k", 4),
        ("mobilenetv4_conv_small.e2400_r224_in1k", 3),
        ("convnext_tiny.fb_in22k", 3),
    ],
)
def test_a_backbone_that_learns_slowly_gets_a_multiple_of_the_rate(backbone, factor):
    def rate(name):
        world = Clockwork(space=PRETRAINED | {"backbones": [name]}, search={"algorithm": "guided"}, models=MODELS[:1])
        world.play(until=lambda _: any(plan.recipe.name == "fineTune" for plan in world.plans()))
        return next(plan.recipe.learning_rate for plan in world.plans() if plan.recipe.name == "fineTune")

    assert rate(backbone) == pytest.approx(factor * rate("mobilenetv3_small_100.lamb_in1k"), rel=0.01)
