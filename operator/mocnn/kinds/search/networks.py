"""Presents a search's networks to its strategy, as a box of integers with a cost and caps."""

from mocnn.api.errors import InputError
from mocnn.api.flops import format_flops
from mocnn.api.latency import format_latency
from mocnn.api.network import Architecture
from mocnn.api.search import SearchSpec
from mocnn.api.space import Space
from mocnn.api.status import Cause
from mocnn.kinds.search.costs import CostModel, Costs
from mocnn.search.space import IntegerSpace, Point


def integer_space(spec: SearchSpec, costs: CostModel) -> IntegerSpace:
    """Raises InputError if nothing fits under the caps."""
    space = spec.space
    check_flops_cap(spec, costs)

    def cost(point: Point) -> float:
        return costs.expected(point).of(spec.search.cost)

    def within_flops(point: Point) -> bool:
        return space.max_flops is None or costs.expected(point).flops <= space.max_flops

    start = _fewest_flops(spec, costs)
    if spec.search.cost == "flops":
        return IntegerSpace(space.bounds, cost, max_cost=space.max_flops, start=start)
    uncapped = IntegerSpace(space.bounds, cost, allowed=within_flops, start=start)
    if space.max_latency and space.max_latency < (fastest := uncapped.cost(uncapped.cheapest)):
        raise InputError(
            "NothingFits",
            f"space.maxLatency is {format_latency(space.max_latency)}, but the fastest network in the space is "
            f"predicted to take {format_latency(fastest)}. Raise the cap, or lower the variables' minimums.",
        )
    return IntegerSpace(space.bounds, uncapped.cost, max_cost=space.max_latency, allowed=within_flops, start=start)


def check_flops_cap(spec: SearchSpec, costs: CostModel) -> None:
    cheapest, cap = costs.expected(_fewest_flops(spec, costs)).flops, spec.space.max_flops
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
    if space.max_latency and costs.latency and costs.latency > space.max_latency:
        return Cause(reason="OverCap", message=f"It would take {format_latency(costs.latency)}, over space.maxLatency.")
    return None


def point_of(space: Space, architecture: Architecture) -> Point:
    """For a network of the space that is made of named variables."""
    values = architecture.variables or {}
    return tuple(list(map(repr, choices)).index(repr(values[name])) for name, choices in space.choices.items())


def _fewest_flops(spec: SearchSpec, costs: CostModel) -> Point:
    if costs.sample:
        return point_of(spec.space, min(costs.sample, key=lambda each: each.flops).architecture)
    return tuple(low for low, _ in spec.space.bounds)
