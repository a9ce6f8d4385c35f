"""How candidates and final models are trained."""

import math
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from mocnn.api.base import Rule, Spec

Augmentation = Literal["none", "flip", "crop", "cropFlip", "cropErase", "cropFlipErase"]

Metric = Literal["accuracy", "balancedAccuracy"]

RecipeName = Literal["fast", "paper"]

_EPOCHS_AT_5000_IMAGES = 10
_MIN_EPOCHS = 8
_FINAL_MULTIPLE = 3


def kinds_of(augmentation: Augmentation) -> set[str]:
    """Which of crop, flip and erase it is made of."""
    return {kind for kind in ("crop", "flip", "erase") if kind in augmentation.lower()}


def default_epochs(images: int, max_epochs: int = 300, *, final: bool = False) -> int:
    """The fast recipe's length, given the training split's size and training.maxEpochs.

    Four times the images get half the epochs, and so twice the steps. A final model gets three times a candidate's.
    """
    by_size = round(_EPOCHS_AT_5000_IMAGES * math.sqrt(5000 / images))
    epochs = min(max(by_size, _MIN_EPOCHS), max_epochs)
    return _FINAL_MULTIPLE * epochs if final else epochs


class Recipe(Spec):
    """Settings of a training. The paper recipe is stored with all its values and no name, as its cache keys need."""

    paper_defaults: ClassVar[dict[str, Any]]

    recipe: RecipeName | None = None
    """fast is a short modern schedule. paper is the default if learningRate or patience is given."""

    if TYPE_CHECKING:
        learning_rate: float | None

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, fields: Any) -> Any:
        """So that `model_fields_set` says what was chosen."""
        return (
            {name: value for name, value in fields.items() if value is not None} if isinstance(fields, dict) else fields
        )

    @property
    def is_paper(self) -> bool:
        return self.recipe is None and self.learning_rate is not None

    @property
    def names_paper(self) -> bool:
        """The manifest says `recipe: paper`, and does not just imply it."""
        return self.is_paper and "recipe" in self.model_fields_set

    def use_paper(self) -> None:
        if self.recipe:
            self.recipe = None
        for name, value in self.paper_defaults.items():
            if getattr(self, name) is None:
                setattr(self, name, value)
                self.model_fields_set.discard(name)


class Training(Recipe):
    """How each candidate is trained."""

    paper_defaults = {"patience": 10, "batch_size": 128, "learning_rate": 0.001, "augmentation": "none"}

    max_epochs: int = Field(default=300, ge=1, le=10_000)
    """The most epochs that a candidate trains. For fast, the dataset's size sets the length within this."""
    short_epochs: int | None = Field(default=None, ge=1, le=10_000)
    """For fast from scratch: train each candidate this long first, and in full only if it might reach the front. By
    default all are trained in full."""
    patience: int | None = Field(default=None, ge=1, le=10_000)
    """For paper: stop this many epochs after the last gain in validation accuracy, counted from the 500th step. By
    default 10."""
    batch_size: int | None = Field(default=None, ge=2, le=65_536)
    """Images per step. By default 128 for paper, and 64 for fast from scratch."""
    learning_rate: float | None = Field(default=None, gt=0)
    """For paper: Adam's constant rate, 0.001 by default. For fast: the peak rate, 0.04 by default from scratch."""
    augmentation: Augmentation | None = None
    """crop shifts images by up to an eighth of their side, flip mirrors half of them, and erase greys out a square.
    By default none for paper. For fast from scratch, a short trial chooses."""

    rules = (
        Rule(
            "patience",
            "is only for recipe paper, as fast always runs its whole schedule",
            "!has(self.patience) || !has(self.recipe) || self.recipe == 'paper'",
            lambda t: t.patience is None or t.recipe != "fast",
        ),
        Rule(
            "shortEpochs",
            "is only for recipe fast",
            "!has(self.shortEpochs) || "
            "(has(self.recipe) ? self.recipe == 'fast' : !has(self.learningRate) && !has(self.patience))",
            lambda t: t.short_epochs is None or not t.chooses_paper,
        ),
    )

    @property
    def chooses_paper(self) -> bool:
        return self.recipe == "paper" or (self.recipe is None and bool(self.learning_rate or self.patience))

    @model_validator(mode="after")
    def _choose_recipe(self) -> Self:
        if self.chooses_paper:
            self.use_paper()
        else:
            self.recipe = "fast"
        return self


class FinalTraining(Recipe):
    """How each final model is trained."""

    paper_defaults = {"epochs": 300, "batch_size": 128, "learning_rate": 0.1, "augmentation": "crop"}

    recipe: RecipeName | None = None
    """By default paper if learningRate is given or the candidates train by it, and otherwise fast."""
    epochs: int | None = Field(default=None, ge=1, le=10_000)
    """For paper, 300 by default. For fast from scratch, three times the candidates'."""
    batch_size: int | None = Field(default=None, ge=2, le=65_536)
    """Images per step. By default 128 for paper, and the candidates' for fast."""
    learning_rate: float | None = Field(default=None, gt=0)
    """For paper: SGD's first rate, 0.1 by default, divided by 10 after a half and three quarters of the steps. For
    fast: the peak rate."""
    augmentation: Augmentation | None = None
    """By default the candidates'. If either section says `recipe: paper`, by default crop."""

    @model_validator(mode="after")
    def _choose_recipe(self) -> Self:
        if self.recipe == "paper" or self.is_paper:
            self.use_paper()
        return self

    def follow(self, candidates: Training) -> None:
        """Take the candidates' recipe and settings, unless this section chose its own."""
        if self.recipe is None and not self.is_paper:
            if candidates.is_paper:
                self.use_paper()
            else:
                self.recipe = "fast"
        if not self.is_paper and not candidates.is_paper:
            self.batch_size = self.batch_size or candidates.batch_size
            self.learning_rate = self.learning_rate or candidates.learning_rate
        # The paper crops final models only, which ruins classes that differ by position. That must be asked for.
        keeps_papers_crop = self.is_paper and (self.names_paper or candidates.names_paper)
        if "augmentation" not in self.model_fields_set and not keeps_papers_crop:
            self.augmentation = candidates.augmentation
