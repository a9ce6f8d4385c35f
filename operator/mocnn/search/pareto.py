"""Tools for two objectives, both minimised: (−accuracy, cost)."""

import math
from collections.abc import Sequence

import moocore
import numpy as np

from mocnn.search.space import Array

Objectives = tuple[float, float]


def dominates(a: Objectives, b: Objectives) -> bool:
    """Whether `a` is as good as `b` in both, and better in one."""
    return a[0] <= b[0] and a[1] <= b[1] and a != b


def front(points: Sequence[Objectives]) -> list[int]:
    """Indices of the points that none dominates, cheapest first. Of equal points, the first stays."""
    if not points:
        return []
    kept = np.flatnonzero(moocore.is_nondominated(np.array(points, dtype=float)))
    return sorted(kept.tolist(), key=lambda index: points[index][1])


def crowding_distances(ordered_front: Sequence[Objectives]) -> Array:
    """How far apart each point's two neighbours are. The ends count as infinitely far."""
    distances = np.full(len(ordered_front), np.inf)
    if len(ordered_front) > 2:
        values = np.array(ordered_front)
        distances[1:-1] = (np.abs(values[2:] - values[:-2]) / np.ptp(values, axis=0)).sum(axis=1)
    return distances


def epsilon_front(points: Sequence[Objectives], epsilon: Objectives) -> list[int]:
    """Indices of one point from each undominated box of size epsilon: the one nearest the box's best corner."""
    nearest: dict[Objectives, tuple[float, int]] = {}
    for index, point in enumerate(points):
        # Rounded, or 0.07 / 0.01 would fall into the box beside its own.
        scaled = [round(value / size, 9) for value, size in zip(point, epsilon, strict=True)]
        box = (math.floor(scaled[0]), math.floor(scaled[1]))
        entry = (math.dist(point, (box[0] * epsilon[0], box[1] * epsilon[1])), index)
        nearest[box] = min(nearest.get(box, entry), entry)
    boxes = list(nearest)
    return [nearest[boxes[index]][1] for index in front(boxes)]


def hypervolume(points: Sequence[Objectives], cheapest: float, costliest: float) -> float:
    """The best accuracy within a budget, averaged over budgets spread evenly in log cost."""
    if not points:
        return 0.0
    limit = costliest * 1.1  # so that the costliest point counts too
    values = np.array([(loss, math.log(max(1, cost / cheapest))) for loss, cost in points])
    span = math.log(limit / cheapest)
    return float(moocore.hypervolume(values, ref=[0, span])) / span


def knee(ordered_front: Sequence[Objectives]) -> int:
    """The point furthest above the line between the ends, in accuracy against log cost; the best, if none is above."""
    accuracy, cost = -np.array(ordered_front)[:, 0], np.log(np.array(ordered_front)[:, 1])
    lift = accuracy - np.interp(cost, cost[[0, -1]], accuracy[[0, -1]])
    return int(lift.argmax()) if lift.max() > 1e-12 else len(ordered_front) - 1
