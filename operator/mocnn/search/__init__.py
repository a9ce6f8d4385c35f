"""Search strategies and pruners over any integer box whose cost is free to compute. No I/O and no clock."""

from collections.abc import Mapping
from typing import Any

from mocnn.search.guided import Guided
from mocnn.search.omopso import Omopso
from mocnn.search.pruning import FrontPruner, Pruner, Trial
from mocnn.search.sampling import RandomSearch
from mocnn.search.space import IntegerSpace, Point
from mocnn.search.strategy import Strategy

_STRATEGIES: dict[str, type[Strategy]] = {"omopso": Omopso, "guided": Guided, "random": RandomSearch}

__all__ = ["FrontPruner", "IntegerSpace", "Point", "Pruner", "Strategy", "Trial", "create_strategy"]


def create_strategy(
    name: str,
    space: IntegerSpace,
    *,
    budget: int,
    seed: int = 0,
    population: int = 20,
    state: Mapping[str, Any] | None = None,
) -> Strategy:
    """Start a strategy, or continue from the `state()` of one, with the same budget or a larger one."""
    if name not in _STRATEGIES:
        raise ValueError(f"name must be one of {', '.join(_STRATEGIES)}, not {name!r}")
    strategy = _STRATEGIES[name](space=space, budget=budget, seed=seed, population=population)
    if state is not None:
        strategy.restore(state)
    strategy.look_ahead()
    return strategy
