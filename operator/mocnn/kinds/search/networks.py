"""Presents a search's networks to its strategy, as a box of integers with a cost and caps."""

import math
from functools import partial

from mocnn.api.errors import InputError
from mocnn.api.flops import format_flops
from mocnn.api.latency import format_latency
from mocnn.api.search import SearchSpec
from mocnn.api.space import Space
from mocnn.api.status import Cause
from mocnn.kinds.search.costs import CostModel, Costs, point_of
from mocnn.kinds.search.screening import Screen
from mocnn.kinds.search.timetable import Timetable
from mocnn.search.space import IntegerSpace, Point


def integer_space(spec: SearchSpec, costs: CostModel, timetable: Timetable | None = None) -> IntegerSpace:
    """Of the networks within the caps that there is time for. Raises InputError if there are none."""
    space, screen = spec.space, Screen(spec, costs)
    check_flops_cap(spec, costs)
    start, cap = fewest_flops(spec, costs), space.max_flops if spec.search.cost == "flops" else space.max_latency

    def cost(point: Point) -> float:
        return costs.expected(point).of(spec.search.cost)

    def fits_in(point: Point, seconds: float) -> bool:
        """Whether it is within the cap on FLOPs, and can be trained in that time and then scored."""
        if point == start:
            return True
        if spec.search.cost != "flops" and costs.expected(point).flops > (space.max_flops or math.inf):
            return False
        if not timetable or not screen:
            return math.isfinite(screen.least_seconds(point))
        return screen.least_seconds(point) <= seconds and timetable.can_score(costs.expected(point).flops)

    longest = timetable.longest_candidate if timetable else math.inf
    # Once time is up, what the strategy queues is for the day that the limit is raised.
    allowed = partial(fits_in, seconds=(timetable and timetable.next_candidate) or longest)

    uncapped = IntegerSpace(space.bounds, cost, allowed=allowed, start=start)
    if space.max_latency and space.max_latency < (fastest := uncapped.cost(uncapped.cheapest)):
        raise InputError(
            "NothingFits",
            f"space.maxLatency is {format_latency(space.max_latency)}, but the fastest network in the space is "
            f"predicted to take {format_latency(fastest)}. Raise the cap, or lower the variables' minimums.",
        )
    # The list must not follow the clock, or each pass would put a new favourite at its head.
    hints = screen.hints(lambda point: fits_in(point, longest) and cost(point) <= (cap or math.inf))
    prior = screen.prior if screen else None
    return IntegerSpace(
        space.bounds, uncapped.cost, max_cost=cap, allowed=allowed, start=start, prior=prior, hints=hints
    )


def check_flops_cap(spec: SearchSpec, costs: CostModel) -> None:
    cheapest, cap = costs.expected(fewest_flops(spec, costs)).flops, spec.space.max_flops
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


def fewest_flops(spec: SearchSpec, costs: CostModel) -> Point:
    if costs.sample:
        return point_of(
            spec.space, min(costs.sample, key=lambda each: (each.flops, each.epoch_seconds or 0)).architecture
        )
    return tuple(low for low, _ in spec.space.bounds)
