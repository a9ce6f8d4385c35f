"""Has a short trial choose the augmentation of a search from scratch, and gives it to every training."""

from typing import TypeVar

from mocnn.api.training import FinalTraining, Training
from mocnn.engine.supervisor import Supervisor
from mocnn.kinds.search.state import AugmentationTrial, SearchState
from mocnn.kinds.search.timetable import Timetable
from mocnn.registry import FAMILIES
from mocnn.tasks.augmentation import TryAugmentations

_SHARE_OF_TIME_LIMIT = 0.05

AnyRecipe = TypeVar("AnyRecipe", Training, FinalTraining)


def pursue_trial(state: SearchState, supervisor: Supervisor) -> AugmentationTrial | None:
    """Returns its record, or None if the spec or the family has settled the augmentation."""
    assert state.dataset
    spec, timetable = state.spec, Timetable.of(state)
    if spec.training.augmentation or FAMILIES[spec.space.family].recipe:
        return None
    trial = state.augmentation = state.augmentation or AugmentationTrial(id="augmentation")
    if trial.is_open:
        seconds = _SHARE_OF_TIME_LIMIT * timetable.limit if timetable else None
        supervisor.want(
            trial, TryAugmentations(dataset_digest=state.dataset.digest, seconds=seconds, image=spec.trainer.image)
        )
    return trial


def with_augmentation(state: SearchState, recipe: AnyRecipe) -> AnyRecipe:
    """The recipe that a task gets. A fast one with no augmentation leaves the choice to its family's own recipe."""
    if recipe.augmentation:
        return recipe
    if state.augmentation and state.augmentation.result:
        return recipe.model_copy(update={"augmentation": state.augmentation.result.augmentation})
    return recipe.model_copy(update={"augmentation": "none"}) if recipe.is_paper else recipe
