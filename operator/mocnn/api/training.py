"""How candidates and final models are trained."""

from typing import Any, Literal, Self

from pydantic import Field

from mocnn.api.base import Rule, Spec

Augmentation = Literal["none", "flip", "crop", "cropFlip", "cropErase", "cropFlipErase"]

Metric = Literal["accuracy", "balancedAccuracy", "meanAveragePrecision"]

RecipeChoice = Literal["fast", "paper"]

FAST_BATCH_SIZE, FAST_RATE = 64, 0.04
_PAPER_CANDIDATES = {"patience": 10, "batch_size": 128, "learning_rate": 0.001, "augmentation": "none"}
_PAPER_MODELS = {"epochs": 300, "batch_size": 128, "learning_rate": 0.1}


def kinds_of(augmentation: str) -> set[str]:
    """Its name lists the kinds that it is made of. Only a survey chooses the last three."""
    return {kind for kind in ("crop", "flip", "erase", "zoom", "colour", "turn") if kind in augmentation.lower()}


class _Settings(Spec):
    def with_defaults(self, **defaults: Any) -> Self:
        return self.model_copy(update={name: value for name, value in defaults.items() if getattr(self, name) is None})


class Training(_Settings):
    """How each candidate is trained."""

    recipe: RecipeChoice | None = None
    """fast, the default, is a short modern schedule. paper is Adam with early stopping."""
    max_epochs: int = Field(default=300, ge=1, le=10_000)
    """The most epochs that a candidate trains. For fast, the dataset's size sets the length within this."""
    short_epochs: int | None = Field(default=None, ge=1, le=10_000)
    """For fast: train each candidate this long first, and go on only if it might reach the front. By default all are
    trained in full."""
    patience: int | None = Field(default=None, ge=1, le=10_000)
    """Stop this many epochs after the last gain in validation accuracy, counted from the 500th step, and keep the best
    epoch's weights. By default 10 for paper, and fast runs its whole schedule."""
    batch_size: int | None = Field(default=None, ge=2, le=65_536)
    """Images per step. By default 128 for paper, and 64 for fast from scratch."""
    learning_rate: float | None = Field(default=None, gt=0)
    """For paper: Adam's constant rate, 0.001 by default. For fast: the peak rate, 0.04 by default from scratch."""
    augmentation: Augmentation | None = None
    """crop takes a random part of each image for pretrained, and otherwise shifts it by up to an eighth of its side.
    flip mirrors half of them, and erase greys out a square. By default none for paper, and for fast whatever is
    found to keep the labels."""

    rules = (
        Rule(
            "shortEpochs",
            "is only for recipe fast",
            "!has(self.shortEpochs) || !has(self.recipe) || self.recipe == 'fast'",
            lambda t: t.short_epochs is None or t.recipe != "paper",
        ),
    )

    def resolved(self, default: RecipeChoice) -> Self:
        """It names its recipe, and has the paper's values where they apply."""
        named = self.with_defaults(recipe=default)
        return named.with_defaults(**_PAPER_CANDIDATES) if named.recipe == "paper" else named


class FinalTraining(_Settings):
    """How each picked network is trained further."""

    recipe: RecipeChoice | None = None
    """fast continues the candidate's weights. paper trains from nothing. By default the candidates' recipe, and always
    fast for pretrained."""
    epochs: int | None = Field(default=None, ge=1, le=10_000)
    """For paper, 300 by default. For fast, three times the candidates' from scratch and twice for pretrained, or up to
    double that if a time limit leaves room."""
    batch_size: int | None = Field(default=None, ge=2, le=65_536)
    """Images per step. By default 128 for paper, and the candidates' for fast."""
    learning_rate: float | None = Field(default=None, gt=0)
    """For paper: SGD's first rate, 0.1 by default, divided by 10 after a half and three quarters of the steps. For
    fast: the peak rate, by default the candidates'. A pretrained pick goes on at a third of their default."""
    augmentation: Augmentation | None = None
    """By default the candidates'. For paper, if either section says `recipe: paper`, by default crop."""

    def resolved(self, default: RecipeChoice, candidates: Training, *, asked_for_paper: bool) -> Self:
        """It names its recipe, and takes what it leaves open from the paper or from the resolved candidates."""
        final = self.with_defaults(recipe=default)
        if final.recipe == "paper":
            # The paper crops final models only, which ruins classes that differ by position. That must be asked for.
            final = final.with_defaults(**_PAPER_MODELS, augmentation="crop" if asked_for_paper else None)
        elif candidates.recipe == "fast":
            final = final.with_defaults(batch_size=candidates.batch_size, learning_rate=candidates.learning_rate)
        return final.with_defaults(augmentation=candidates.augmentation)
