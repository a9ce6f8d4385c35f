"""Decides which trainings learn from the survey's teacher.

Every fine-tuned candidate that is expected to be weaker does. The first of those is also trained without it, as a
control, and final models are distilled if that showed a gain, or if there was no time for it.
"""

from collections.abc import Iterator

from mocnn.api.network import Architecture
from mocnn.kinds.search.costs import CostModel
from mocnn.kinds.search.state import Control, SearchState
from mocnn.registry import FAMILIES
from mocnn.tasks.train import Teacher


def candidates_teacher(state: SearchState, costs: CostModel, architecture: Architecture) -> Teacher | None:
    teacher, student = costs.teacher, costs.measurements.get(architecture.id)
    if state.spec.training.is_paper:
        return None
    if not teacher or not student or FAMILIES[state.spec.space.family].is_frozen(architecture):
        return None
    asset = state.asset(teacher.architecture)
    is_stronger = (teacher.expected_accuracy or 0) > (student.expected_accuracy or 0)
    return Teacher(architecture=teacher.architecture, asset=asset) if asset and is_stronger else None


def models_teacher(state: SearchState, costs: CostModel, architecture: Architecture) -> Teacher | None:
    control = state.control
    if state.spec.final_training.is_paper:
        return None
    if control and control.result and control.result.accuracy >= control.distilled_accuracy:
        return None
    return candidates_teacher(state, costs, architecture)


def open_control(state: SearchState, costs: CostModel) -> Control | None:
    """The control, while it has yet to be trained."""
    if costs.teacher and not state.control:
        state.control = next(_possible_controls(state, costs), None)
    return state.control if state.control and state.control.is_open else None


def _possible_controls(state: SearchState, costs: CostModel) -> Iterator[Control]:
    for candidate in state.candidates:
        architecture = state.architecture(candidate)
        if candidate.result and candidates_teacher(state, costs, architecture):
            accuracy = candidate.result.accuracy
            yield Control(
                id="control", architecture=architecture, seconds=candidate.seconds, distilled_accuracy=accuracy
            )
