"""The interface of a method, and the plans that all methods make alike."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

from mocnn.api.network import Architecture
from mocnn.api.training import FinalTraining, Training
from mocnn.documents.origin import Inherited
from mocnn.documents.plan import Plan, Teacher
from mocnn.documents.results import Recipe, TrainedNetwork
from mocnn.engine.state import TaskRecord
from mocnn.engine.supervisor import Supervisor
from mocnn.kinds.search.budget import Budget
from mocnn.kinds.search.state import SearchState
from mocnn.search.space import Point

Allowed = Callable[[Point], bool]

_FEWEST_HELD_OUT, _MOST_HELD_OUT = 100, 500


class Method(ABC):
    """A method resolves every default into a plan, and may know where in the space to look first."""

    final_multiple: int
    """A pick's further training is this many times as long as a candidate's."""
    prior: Callable[[Point], float] | None = None
    """A guess at each point's accuracy."""

    def __init__(self, state: SearchState) -> None:
        assert state.dataset
        self.state, self.spec, self.dataset = state, state.spec, state.dataset
        self.budget = Budget(state)
        self.costs = self.budget.costs

    @abstractmethod
    def epochs(self, architecture: Architecture) -> int:
        """The length of a candidate's fast training, before any limit."""

    @abstractmethod
    def fast_recipe(self, architecture: Architecture, settings: Training | FinalTraining) -> Recipe: ...

    @abstractmethod
    def favourite(self, allowed: Allowed) -> Point | None:
        """The allowed point that is likeliest to be the most accurate."""

    def set_up(self, supervisor: Supervisor) -> TaskRecord[Any] | None:
        """Ask for any task that its plans wait for, and return its record."""
        return None

    def parent(self, architecture: Architecture) -> TrainedNetwork | None:
        """The trained network that a candidate is cut from."""
        return None

    def can_derive(self, larger: Point, smaller: Point) -> bool:
        return False

    def teacher(self, architecture: Architecture, parent: TrainedNetwork | None) -> Teacher | None:
        return None

    def judge(self) -> Teacher | None:
        """Returns the strongest network whose features are stored, which can check every label in seconds."""
        return None

    def baseline(self, allowed: Allowed) -> Point | None:
        """A point that is always a candidate."""
        return None

    def hints(self, allowed: Allowed) -> list[Point]:
        return []

    @cached_property
    def inherited(self) -> dict[Point, Inherited]:
        """The earlier search's shapes that lie in this one's space, the costliest first."""
        space, found = self.spec.space, self.state.origin.inherited if self.state.origin else []
        return {space.point(each.architecture): each for each in found if space.holds(each.architecture)}

    def ancestor(self, architecture: Architecture) -> TrainedNetwork | None:
        """The earlier search's network of this very shape."""
        found = self.state.origin.inherited if self.state.origin else []
        network = next((each.network for each in found if each.architecture == architecture), None)
        return network.model_copy() if network and network.weights else None

    def candidate(self, architecture: Architecture) -> Plan:
        settings = self.spec.training
        if settings.recipe == "paper":
            recipe = Recipe(name="paperCandidate", **_given(settings), patience=settings.patience)
            return Plan(shape=self.state.shape(architecture), recipe=recipe, epochs=settings.max_epochs)
        epochs = min(self.epochs(architecture), settings.max_epochs)
        plan = self._fast(architecture, settings, epochs, self.ancestor(architecture) or self.parent(architecture))
        return plan if plan.recipe.name == "frozen" else self.budget.lengthened(plan, settings.max_epochs)

    def final(self, architecture: Architecture, parent: TrainedNetwork | None) -> Plan:
        """It trains on validation images too. The paper's starts from nothing, and holds none of them out."""
        settings = self.spec.final_training
        if settings.recipe == "paper":
            recipe = Recipe(name="paper", **_given(settings))
            recipe.augmentation = recipe.augmentation or self.fast_recipe(architecture, settings).augmentation
            return Plan(shape=self.state.shape(architecture), held_out=0, recipe=recipe, epochs=settings.epochs or 0)
        epochs = self.final_multiple * min(self.epochs(architecture), self.spec.training.max_epochs)
        epochs = settings.epochs or (2 * epochs if self.spec.time_limit else epochs)
        parent = parent or self.ancestor(architecture)
        held_out = min(self._held_out, parent.held_out if parent else 1)
        plan = self._fast(architecture, settings, epochs, parent, held_out)
        return self.with_spare_time(plan, 0)

    def with_spare_time(self, plan: Plan, seconds: float) -> Plan:
        """Lengthens a pick's further training. With no teacher, a pretrained network soon has no more to learn.

        One from scratch is lengthened only on a GPU. On CPUs, its check of the labels needs the spare time.
        """
        if self.spec.final_training.epochs or plan.recipe.name not in ("fast", "fineTune"):
            return plan
        is_from_scratch_on_a_gpu = plan.recipe.name == "fast" and self.spec.trainer.uses_gpu
        gains_from_time = seconds < math.inf and (plan.teacher or is_from_scratch_on_a_gpu)
        most_epochs = self.final_multiple * self.spec.training.max_epochs
        return self.budget.lengthened(plan, most_epochs, seconds if gains_from_time else 0)

    def _fast(
        self,
        architecture: Architecture,
        settings: Training | FinalTraining,
        epochs: int,
        parent: TrainedNetwork | None,
        held_out: float = 1,
    ) -> Plan:
        shape, recipe = self.state.shape(architecture), self.fast_recipe(architecture, settings)
        if recipe.name == "frozen":
            return Plan(shape=shape, recipe=recipe, epochs=1, parent=parent, held_out=held_out)
        recipe.patience = settings.patience if isinstance(settings, Training) else None
        teacher = self.teacher(architecture, parent)
        return Plan(shape=shape, recipe=recipe, epochs=epochs, parent=parent, held_out=held_out, teacher=teacher)

    @cached_property
    def _held_out(self) -> float:
        """The least share that leaves enough images to compare two networks by, and to calibrate one."""
        counts, images = self.dataset.counts["validation"], self.dataset.size("validation")
        shares = (min(1 / 2, _MOST_HELD_OUT / images), 1 / 2, 3 / 4)
        fewest_labels = _FEWEST_HELD_OUT * max(1, sum(counts) / images)
        return next((each for each in shares if sum(int(each * count) for count in counts) >= fewest_labels), 1)


def _given(settings: Training | FinalTraining) -> dict[str, Any]:
    return settings.model_dump(include={"batch_size", "learning_rate", "augmentation"})
