"""How a search's front improved with each network, and whether it has stopped improving."""

from typing import NamedTuple

from mocnn.kinds.search.front import Scored, scored, undominated
from mocnn.kinds.search.state import SearchState
from mocnn.search import pareto

_FEWEST_NETWORKS = 9
_NOTABLE_GAIN = 0.005


class Convergence(NamedTuple):
    """A search has converged if the last third of its networks added little to the hypervolume."""

    volumes: list[float]
    """The hypervolume after each network."""

    @property
    def can_tell(self) -> bool:
        return len(self.volumes) >= _FEWEST_NETWORKS

    @property
    def recent(self) -> int:
        return len(self.volumes) // 3

    @property
    def before(self) -> float:
        return self.volumes[-self.recent - 1]

    @property
    def has_converged(self) -> bool:
        return self.volumes[-1] - self.before < _NOTABLE_GAIN


def convergence_of(state: SearchState) -> Convergence:
    everyone = scored(state)
    # The space's range is an estimate, made before any training. A network beyond it must count too.
    costs = [*(state.cost_range or ()), *(each.cost for each in everyone)]
    cheapest, costliest = min(costs, default=1), max(costs, default=1)
    front: list[Scored] = []
    volumes = []
    for entry in everyone:
        front = undominated([*front, entry])
        volumes.append(pareto.hypervolume([each.objectives for each in front], cheapest, costliest))
    return Convergence(volumes)
