import pytest
from hypothesis import given
from hypothesis import strategies as st

from mocnn.search import FrontPruner, Trial

EARLIER = [
    Trial(cost, 0.4 + cost / 100, 0.5 + cost / 100 + noise)
    for cost, noise in zip(range(5, 30, 5), (-0.01, 0.01, 0, -0.01, 0.01), strict=True)
]
fractions = st.floats(0, 1)
trials = st.builds(Trial, st.integers(1, 9), fractions, st.none() | fractions)


@pytest.mark.parametrize(
    ("trial", "pruned"),
    [(Trial(16, 0.53), True), (Trial(16, 0.545), False), (Trial(14, 0.53), False), (Trial(4, 0), False)],
    ids=["well below a cheaper one", "within the margin", "below only costlier ones", "the cheapest"],
)
def test_only_what_is_clearly_beaten_is_pruned(trial, pruned):
    assert FrontPruner().should_prune(trial, EARLIER) is pruned


def test_nothing_is_pruned_before_the_margin_is_known():
    assert not FrontPruner().should_prune(Trial(30, 0), [*EARLIER[:4], Trial(1, 0.9)])


def test_an_estimate_adds_the_usual_gain():
    assert FrontPruner().estimate(Trial(16, 0.3), EARLIER) == pytest.approx(0.4)


@given(trials, st.lists(trials, max_size=12))
def test_the_front_of_short_scores_is_never_pruned_and_estimates_can_be_told(trial, earlier):
    pruner = FrontPruner(startup_trials=2)
    if pruner.should_prune(trial, earlier):
        assert any(each.cost <= trial.cost and each.short > trial.short for each in earlier)
    assert 0 <= pruner.estimate(trial, earlier) <= 1
