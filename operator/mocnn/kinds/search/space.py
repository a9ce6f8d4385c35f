"""Presents a search's networks to its strategy, as a box of integers with a cost and caps."""

from collections.abc import Callable

from mocnn.api.errors import InputError
from mocnn.api.flops import format_flops
from mocnn.api.latency import format_latency
from mocnn.api.search import SearchSpec
from mocnn.api.space import Space
from mocnn.api.status import Cause
from mocnn.kinds.search.costs import CostModel, Costs
from mocnn.search.space import IntegerSpace, Point


def integer_space(
    spec: SearchSpec,
    costs: CostModel,
    is_possible: Callable[[Point], bool] = lambda _: True,
    prior: Callable[[Point], float] | None = None,
) -> IntegerSpace:
    """It holds the networks that are possible, and always the cheapest. Raises InputError if a cap allows none."""
    space, start = spec.space, costs.cheapest
    check_flops_cap(space, costs)

    def allowed(point: Point) -> bool:
        return point == start or is_possible(point)

    uncapped = IntegerSpace(space.bounds, lambda point: costs.at(point).of(spec.search.cost), start=start)
    if space.max_latency and space.max_latency < (fastest := uncapped.cost(uncapped.cheapest)):
        raise InputError(
            "NothingFits",
            f"space.maxLatency is {format_latency(space.max_latency)}, but the fastest network in the space is "
            f"predicted to take {format_latency(fastest)}. Raise the cap, or lower the variables' minimums.",
        )
    cap = space.max_flops if spec.search.cost == "flops" else space.max_latency
    return IntegerSpace(space.bounds, uncapped.cost, max_cost=cap, allowed=allowed, start=start, prior=prior)


def check_flops_cap(space: Space, costs: CostModel) -> None:
    cheapest, cap = costs.at(costs.cheapest).flops, space.max_flops
    if cap is not None and cap < cheapest:
        raise InputError(
            "NothingFits",
            f"space.maxFlops is {format_flops(cap)}, but the cheapest network in the space takes "
            f"{cheapest:,} FLOPs on these images. Raise the cap, or lower the variables' minimums.",
        )


def over_cap(space: Space, costs: Costs) -> Cause | None:
    """An estimate may have been within a cap that the measured cost is not."""
    if space.max_flops is not None and costs.flops > space.max_flops:
        return Cause(reason="OverCap", message=f"It takes {format_flops(costs.flops)} FLOPs, over space.maxFlops.")
    if space.max_latency and costs.latency > space.max_latency:
        return Cause(reason="OverCap", message=f"It would take {format_latency(costs.latency)}, over space.maxLatency.")
    return None
