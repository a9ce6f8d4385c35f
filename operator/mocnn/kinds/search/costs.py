"""What a search's networks cost: by their family's formula, or as a task measured them."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mocnn.api.errors import InputError
from mocnn.api.network import Architecture
from mocnn.api.search import CostName, Selection
from mocnn.api.space import Space
from mocnn.documents.survey import Measurement
from mocnn.families.workload import predict_latency, workload
from mocnn.kinds.search.state import SPACE_SURVEY, SearchState
from mocnn.registry import FAMILIES
from mocnn.search.space import Array, Point


class Costs(NamedTuple):
    """One network's cost in each unit."""

    flops: int
    parameters: int
    latency: float | None = None
    """Predicted milliseconds, if latency is the search's cost."""

    def of(self, name: CostName) -> float:
        cost: float = getattr(self, name)
        return cost

    def within(self, limits: Selection) -> bool:
        caps = (limits.max_flops, limits.max_parameters, limits.max_latency)
        return all(cap is None or (cost or 0) <= cap for cost, cap in zip(self, caps, strict=True))


class CostModel:
    """Knows exact costs where it can, and estimates the rest from the measured ones."""

    def __init__(self, state: SearchState) -> None:
        assert state.dataset
        self._space, self._dataset = state.spec.space, state.dataset
        self.training_images = sum(state.dataset.counts["train"])
        self._family = FAMILIES[self._space.family]
        self._prices = state.profiling.result.prices if state.profiling.result else None
        surveys = {name: record.result.networks for name, record in state.surveys.items() if record.result}
        self.measurements = {each.architecture.id: each for networks in surveys.values() for each in networks}
        self.sample = [each for each in surveys.get(SPACE_SURVEY, ()) if not each.error]
        """The networks of the first survey that could be built."""
        first = state.surveys[SPACE_SURVEY].result if SPACE_SURVEY in surveys else None
        self.teacher = self.measurements[first.teacher.id] if first and first.teacher else None

    def exact(self, architecture: Architecture) -> Costs | None:
        """None until it is measured. Raises InputError if the network can't be built."""
        if outline := self._family.outline(architecture, self._dataset.image_size):
            latency = predict_latency(workload(outline), self._prices) if self._prices else None
            return Costs(*outline.cost(len(self._dataset.classes)), latency)
        found = self.measurements.get(architecture.id)
        if found and found.error:
            raise InputError("InvalidNetwork", found.error)
        return self._measured(found) if found else None

    def expected(self, point: Point) -> Costs:
        """For a strategy, which needs a cost at every point, and the same one on every pass."""
        architecture = self._space.architecture(point)
        if not self.sample:
            exact = self.exact(architecture)
            assert exact, "A family without a formula is surveyed first."
            return exact
        if found := self._sampled.get(architecture.id):
            return self._measured(found)
        flops, parameters, *latency = np.exp(self._features(architecture) @ self._coefficients).tolist()
        return Costs(round(flops), round(parameters), *latency)

    def _measured(self, found: Measurement) -> Costs:
        latency = predict_latency(found.workload or {}, self._prices) if self._prices else None
        return Costs(found.flops, found.parameters, latency)

    @cached_property
    def _sampled(self) -> dict[str, Measurement]:
        return {each.architecture.id: each for each in self.sample}

    @cached_property
    def _coefficients(self) -> Array:
        """A least-squares fit of log costs, which is exact for a product of powers of the variables."""
        costs = [[cost for cost in self._measured(each) if cost is not None] for each in self.sample]
        features = np.array([self._features(each.architecture) for each in self.sample])
        coefficients: Array = np.linalg.lstsq(features, np.log(np.maximum(costs, 1e-6)))[0]
        return coefficients

    def _features(self, architecture: Architecture) -> Array:
        features = [1.0]
        for name, choices in self._space.choices.items():
            value = (architecture.variables or {})[name]
            if type(value) in (int, float) and all(type(each) in (int, float) for each in choices):
                features.append(math.log(float(value)) if min(map(float, choices)) > 0 else float(value))
            else:
                features += [float(value == each) for each in choices]
        return np.array(features)


def point_of(space: Space, architecture: Architecture) -> Point:
    """For a network of the space that is made of named variables."""
    values = architecture.variables or {}
    return tuple(list(map(repr, choices)).index(repr(values[name])) for name, choices in space.choices.items())
