"""What a search's networks cost: by their family's formula, or as a task measured them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from mocnn.api.errors import InputError
from mocnn.api.network import Architecture
from mocnn.api.search import CostName, Selection
from mocnn.documents.footprint import Footprint, Shipped
from mocnn.documents.survey import Measurement
from mocnn.families.base import FAMILIES
from mocnn.families.footprints import Work, predict_shipped
from mocnn.families.outline import Cost
from mocnn.families.workload import workload
from mocnn.kinds.search.state import SPACE_SURVEY, SearchState
from mocnn.search.space import Array, Point

_LEAST_MARGIN = 0.3
"""A shared machine's latency drifts by about this much."""


@dataclass
class Costs:
    """One network's cost in each unit."""

    flops: int
    parameters: int
    predict: Callable[[], Shipped]
    """It is put off, as a strategy looks at thousands of networks and seldom needs it."""

    @cached_property
    def shipped(self) -> Shipped:
        return self.predict()

    @property
    def latency(self) -> float:
        return self.shipped.float32.latency

    def of(self, name: CostName) -> float:
        cost: float = getattr(self, name)
        return cost

    def within(self, limits: Selection) -> bool:
        counts = (self.flops, limits.max_flops), (self.parameters, limits.max_parameters)
        fits_device = not any(limits.device_caps) or self.shipped.file_for(limits).within(limits)
        return fits_device and all(cap is None or count <= cap for count, cap in counts)


class CostModel:
    """Knows exact costs where it can, and estimates the rest from the measured ones."""

    def __init__(self, state: SearchState) -> None:
        assert state.dataset
        self._space, self._dataset = state.spec.space, state.dataset
        self._family = FAMILIES[self._space.family]
        self._timed = state.latency_survey.result
        self._surveys = {name: record.result for name, record in state.surveys.items() if record.result}
        self.survey = self._surveys.get(SPACE_SURVEY)
        self.sample = [each for each in self.survey.networks if not each.error] if self.survey else []
        """The networks of the space's survey that could be built."""

    def measurement(self, architecture: Architecture) -> Measurement | None:
        name = _name(architecture)
        return self._sampled.get(name) or self._singles.get(name)

    @cached_property
    def _singles(self) -> dict[str, Measurement]:
        """These were measured one by one, or could not be built."""
        surveys = self._surveys.items()
        rest = (each for name, survey in surveys for each in survey.networks if each.error or name != SPACE_SURVEY)
        return {_name(each.architecture): each for each in rest}

    def exact(self, architecture: Architecture) -> Costs | None:
        """Returns None until it is measured. Raises InputError if the network can't be built."""
        if outline := self._family.outline(architecture, self._dataset.image_size):
            return self._costs(outline.cost(len(self._dataset.classes)), partial(workload, outline))
        found = self.measurement(architecture)
        if found and found.error:
            raise InputError("InvalidNetwork", found.error)
        return self.of(found) if found else None

    def expected(self, architecture: Architecture) -> Costs:
        """A strategy needs a cost at every point of the space, and the same one on every pass."""
        if not self.sample:
            exact = self.exact(architecture)
            assert exact, "A family without a formula is surveyed first."
            return exact
        if found := self._sampled.get(_name(architecture)):
            return self.of(found)
        flops, parameters, *figures = np.exp(self._features(architecture) @ self._coefficients).tolist()
        float32, int8 = (
            Footprint(latency=round(latency, 4), size=round(size), memory=round(memory))
            for latency, size, memory in (figures[:3], figures[3:])
        )
        return Costs(
            round(flops), round(parameters), partial(Shipped, float32=float32, int8=int8, quantises=self._all_quantise)
        )

    def best_known(self, architecture: Architecture) -> Costs:
        """It may lie outside the space, if it has been measured."""
        return self.exact(architecture) or self.expected(architecture)

    def at(self, point: Point) -> Costs:
        return self.expected(self._space.architecture(point))

    @cached_property
    def cheapest(self) -> Point:
        found = min(self.sample, key=lambda each: (each.flops, each.epoch_seconds or 0), default=None)
        return self._space.point(found.architecture) if found else tuple(low for low, _ in self._space.bounds)

    def of(self, found: Measurement) -> Costs:
        return self._costs(Cost(found.flops, found.parameters), lambda: found.workload or {})

    def _costs(self, cost: Cost, work: Callable[[], Work]) -> Costs:
        return Costs(*cost, lambda: predict_shipped(cost, self._dataset.classes, work(), self._timed))

    def aim(self, request: Selection) -> Callable[[Costs], bool]:
        """Returns a test of the networks for a pick: those that are sure to suit it, if there are any."""
        error = self._timed.quality.median_error if self._timed else 0
        safe_latency = request.max_latency and request.max_latency / (1 + max(_LEAST_MARGIN, 2 * error))
        with_margin = request.model_copy(update={"max_latency": safe_latency})
        needs_int8 = request.ships_int8 and request.has_cap

        def suits(costs: Costs) -> bool:
            return costs.within(with_margin) and (not needs_int8 or costs.shipped.quantises)

        known = map(self.of, self.sample) if self.sample else [self.at(self.cheapest)]
        return suits if any(map(suits, known)) else partial(Costs.within, limits=request)

    @cached_property
    def _all_quantise(self) -> bool:
        return all(self.of(each).shipped.quantises for each in self.sample)

    @cached_property
    def _sampled(self) -> dict[str, Measurement]:
        return {_name(each.architecture): each for each in self.sample}

    @cached_property
    def _coefficients(self) -> Array:
        """A least-squares fit of log costs, which is exact for a product of powers of the variables."""
        costs = [(each.flops, each.parameters, *each.shipped.figures) for each in map(self.of, self.sample)]
        features = np.array([self._features(each.architecture) for each in self.sample])
        coefficients: Array = np.linalg.lstsq(features, np.log(np.maximum(costs, 1e-6)))[0]
        return coefficients

    def _features(self, architecture: Architecture) -> Array:
        features, values = [1.0], self._family.values(architecture)
        for name, choices in self._space.choices.items():
            value = values[name]
            if type(value) in (int, float) and all(type(each) in (int, float) for each in choices):
                features.append(math.log(float(value)) if min(map(float, choices)) > 0 else float(value))
            else:
                features += [float(value == each) for each in choices]
        return np.array(features)


def _name(architecture: Architecture) -> str:
    """This is far quicker to make than its id, and a pass looks up a thousand."""
    return repr(sorted((architecture.variables or {}).items()))
