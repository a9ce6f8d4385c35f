"""The contract that every strategy keeps."""

import itertools
import json
import math
import os
import random
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mocnn.search import IntegerSpace, create_strategy, pareto

each_strategy = pytest.mark.parametrize("name", ["omopso", "guided", "random"])
each_generational = pytest.mark.parametrize("name", ["omopso", "random"])
boxes = st.lists(
    st.tuples(st.integers(-2, 3), st.integers(0, 5)).map(lambda p: (p[0], p[0] + p[1])), min_size=1, max_size=4
)
settings = st.fixed_dictionaries(
    {"budget": st.integers(1, 30), "population": st.integers(1, 9), "seed": st.integers(0, 99)}
)


def cost(point):
    return 50 + sum(value * (axis + 1) for axis, value in enumerate(point))


def accuracy(point):
    draw = random.Random(str(point)).random()
    return None if draw < 0.2 else draw


def play(strategy, outcome=accuracy, order=None, between=lambda strategy: strategy):
    """Returns what was asked. With an `order`, asks and tells interleave at random."""
    asked, pending = [], []
    while not strategy.finished:
        if (not pending or (order and order.random() < 0.6)) and (point := strategy.ask()) is not None:
            asked.append(point)
            pending.append(point)
        else:
            assert pending, "It neither asks nor waits for anything."
            point = pending.pop(order.randrange(len(pending)) if order else 0)
            strategy.tell(point, outcome(point))
        strategy = between(strategy)
    assert not pending
    assert strategy.ask() is None
    return asked


@each_strategy
@given(boxes, settings, st.integers(0, 30))
def test_points_are_new_in_bounds_within_the_cap_and_the_budget(name, bounds, settings, headroom):
    cap = cost([low for low, _ in bounds]) + headroom
    asked = play(create_strategy(name, IntegerSpace(bounds, cost, max_cost=cap), **settings))
    assert 1 <= len(set(asked)) == len(asked) <= settings["budget"]
    for point in asked:
        assert cost(point) <= cap
        assert all(
            type(value) is int and low <= value <= high for value, (low, high) in zip(point, bounds, strict=True)
        )


@each_generational
@given(boxes, settings, st.randoms(use_true_random=True))
def test_neither_the_order_of_results_nor_restarts_change_the_search(name, bounds, settings, order):
    space = IntegerSpace(bounds, cost)

    def restart(strategy):
        return create_strategy(name, space, **settings, state=json.loads(json.dumps(strategy.state())))

    expected = play(create_strategy(name, space, **settings))
    assert play(create_strategy(name, space, **settings), order=order, between=restart) == expected


@each_strategy
def test_the_seed_alone_decides_the_search_in_any_process(name):
    program = (
        "import sys; from mocnn.search import *\n"
        f"s = create_strategy({name!r}, IntegerSpace([(0, 9)] * 4, sum), budget=30, seed=int(sys.argv[1]))\n"
        "while (p := s.ask()) is not None: print(p); s.tell(p, p[0] / 9)"
    )
    first, second, other = (
        subprocess.check_output([sys.executable, "-c", program, seed], env=os.environ | {"PYTHONHASHSEED": salt})
        for seed, salt in ("11", "12", "21")
    )
    assert first == second != other


@each_strategy
def test_it_ends_when_every_training_fails(name):
    asked = play(create_strategy(name, IntegerSpace([(0, 99)] * 3, cost), budget=60), outcome=lambda _: None)
    assert len(asked) == 60


@each_generational
def test_a_generation_comes_costliest_first(name):
    strategy = create_strategy(name, IntegerSpace([(0, 99)] * 3, cost), budget=20)
    costs = [cost(point) for point in iter(strategy.ask, None)]
    assert costs == sorted(costs, reverse=True)
    assert len(costs) == 20
    assert not strategy.finished


@each_strategy
def test_a_finished_search_goes_on_with_a_larger_budget(name):
    space = IntegerSpace([(0, 99)] * 3, cost)
    first = create_strategy(name, space, budget=40)
    earlier = play(first)
    later = play(create_strategy(name, space, budget=80, state=first.state()))
    assert 20 < len(later) <= 40
    assert not set(later) & set(earlier)


@each_strategy
def test_finished_only_reads_and_is_true_as_soon_as_nothing_is_left(name):
    strategy = create_strategy(name, IntegerSpace([(0, 2)] * 2, cost), budget=40, population=4)
    while True:
        before = strategy.state()
        finished = strategy.finished
        assert strategy.state() == before
        if finished:
            break
        strategy.tell(strategy.ask(), 0.5)
    assert strategy.ask() is None


@each_strategy
def test_misuse_names_the_argument(name):
    space = IntegerSpace([(0, 9)], cost)
    strategy = create_strategy(name, space, budget=5)
    for argument, misuse in {
        "budget": lambda: create_strategy(name, space, budget=0),
        "name": lambda: create_strategy("annealing", space, budget=1),
        "bounds": lambda: IntegerSpace([(3, 2)], cost),
        "max_cost": lambda: IntegerSpace([(0, 9)], cost, max_cost=49),
        "point": lambda: strategy.tell((77,), 0.5),
        "accuracy": lambda: strategy.tell(strategy.ask(), 93.5),
        "seconds": lambda: strategy.tell(strategy.ask(), 0.5, math.nan),
        "cost": lambda: create_strategy(name, IntegerSpace([(0, 9)], lambda _: math.inf), budget=2).ask(),
    }.items():
        with pytest.raises(ValueError, match=f"^{argument} "):
            misuse()


@pytest.mark.parametrize("name", ["guided", "random"])
@given(boxes.map(lambda bounds: bounds[:2]), st.integers(0, 12))
def test_a_small_space_is_exhausted(name, bounds, headroom):
    cap = cost([low for low, _ in bounds]) + headroom
    every = {
        point for point in itertools.product(*(range(low, high + 1) for low, high in bounds)) if cost(point) <= cap
    }
    assert set(play(create_strategy(name, IntegerSpace(bounds, cost, max_cost=cap), budget=2000))) == every


@each_strategy
def test_a_second_cap_holds_too(name):
    space = IntegerSpace([(0, 20)] * 3, cost, max_cost=90, allowed=lambda point: point[0] < 4)
    assert all(cost(point) <= 90 and point[0] < 4 for point in play(create_strategy(name, space, budget=25)))


def test_a_cap_works_when_cost_falls_along_an_axis():
    space = IntegerSpace([(0, 9), (0, 9)], lambda point: 10 + point[0] - point[1], max_cost=2)
    assert set(play(create_strategy("random", space, budget=50))) == {(0, 9), (0, 8), (1, 9)}


def test_every_integer_owns_an_equal_share_of_its_axis():
    space = IntegerSpace([(4, 6)], cost)
    assert [space.decode(np.array([u]))[0] for u in (0, 0.33, 0.34, 0.66, 0.67, 1)] == [4, 4, 5, 5, 6, 6]


def test_a_failed_point_never_leads():
    space = IntegerSpace([(0, 20)] * 3, cost)
    swarm = create_strategy("omopso", space, budget=200, population=5)
    play(swarm)
    assert 1 <= len(swarm.leaders) <= 5
    assert None not in [accuracy(space.decode(leader)) for leader in swarm.leaders]


def test_the_swarm_beats_random_search():
    def hilly(point):  # only the first variable costs anything, and the others are best at 30
        return math.sqrt(point[0] / 100) / (1 + sum(abs(value - 30) for value in point[1:]) / 100)

    def volume(name, seed):
        asked = play(create_strategy(name, IntegerSpace([(1, 100)] * 8, lambda p: p[0]), budget=400, seed=seed), hilly)
        return pareto.hypervolume([(-hilly(point), point[0]) for point in asked], 1, 100)

    assert np.median([volume("omopso", seed) for seed in range(7)]) > max(volume("random", seed) for seed in range(7))
