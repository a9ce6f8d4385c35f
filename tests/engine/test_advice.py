"""What a search's status points out."""

from mocnn.kinds.search.advice import advice_on
from mocnn.kinds.search.summary import summarise_search
from tests.support.world import World


def searched(best_growth):
    one_block = [{"layers": {"min": 3, "max": 3}, "growthRate": {"min": 20, "max": 21}}]
    world = World(space={"blocks": one_block}, search={"algorithm": "random"})
    world.finish()
    state = world.state
    for candidate in state.candidates:
        candidate.result.accuracy = 0.9 if state.architecture(candidate).blocks[0].growth_rate == best_growth else 0.8
        candidate.result.accuracies = [0.9, 0.9]
    return state


def test_a_best_network_at_the_edge_of_the_space_is_pointed_out():
    (edge,) = advice_on(searched(best_growth=21))
    assert "the space: block 1 growth rate is 21." in edge


def test_a_best_network_that_was_still_improving_is_pointed_out():
    state = searched(best_growth=20)
    assert not list(advice_on(state))
    for candidate in state.candidates:
        candidate.result.accuracies = [0.8, 0.9]
    assert "still improving" in next(advice_on(state))


def test_a_model_far_below_its_candidate_is_flagged():
    world = World(models=[{"name": "best"}])
    assert world.finish().models[0].warning is None
    state = world.state
    (model,) = state.models.values()
    model.result.test_accuracy, model.result.test_interval = 0.4, (0.3, 0.5)
    assert "40% on the test split, far below" in summarise_search(state).models[0].warning
