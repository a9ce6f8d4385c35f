import re

import pytest

from mocnn.engine import summarise
from mocnn.report import render
from mocnn.report.convergence import convergence_of
from tests.support.reports import class_names, search_of


@pytest.fixture
def state():
    return search_of(class_names(3))[1]


def with_results(state, accuracies):
    """They all cost the least, so the front's score is the best accuracy so far."""
    state.candidates = state.candidates[: len(accuracies)]
    for candidate, accuracy in zip(state.candidates, accuracies, strict=True):
        candidate.result.accuracy, candidate.result.flops = accuracy, int(state.cost_range[0])
    return state


def verdict(state):
    paragraph = render(state).partition('<p id="convergence">')[2].partition("</p>")[0]
    return " ".join(re.sub("</?strong>", "", paragraph).split())


def test_the_hypervolume_rises_to_that_of_the_status(state):
    volumes = convergence_of(state).volumes
    assert volumes == sorted(volumes)
    assert volumes[-1] == pytest.approx(summarise(state).hypervolume, abs=1e-4)


def test_a_network_beyond_the_expected_range_of_costs_counts(state):
    with_results(state, [0.8, 0.9]).candidates[1].result.flops = int(20 * state.cost_range[1])
    without, with_it = convergence_of(state).volumes
    assert with_it > without == pytest.approx(0.8)


def test_a_search_whose_last_third_added_little_has_converged(state):
    assert verdict(with_results(state, [0.7] * 7 + [0.9, 0.8, 0.904, 0.6, 0.9])) == (
        "The search seems to have converged: its last 4 of 12 networks added less than half a point "
        "to the front's score of 90.4%."
    )


def test_a_search_whose_last_third_improved_the_front_has_not_converged(state):
    assert verdict(with_results(state, [0.7] * 7 + [0.9, 0.92, 0.8, 0.6, 0.9])) == (
        "The search has not converged: its last 4 of 12 networks raised the front's score from 90.0% to 92.0%."
    )


def test_a_few_networks_give_no_verdict(state):
    assert verdict(with_results(state, [0.9] * 8)).startswith("It is too early to say")
