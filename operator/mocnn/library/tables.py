"""The lines and tables in which scores on a source are shown, whatever the model predicts."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from mocnn.api.training import Metric
from mocnn.documents.cards import ClassScore
from mocnn.documents.dataset import baseline_name, baseline_score


class TextTable(NamedTuple):
    """A table holds cells that are ready to print."""

    header: list[str]
    rows: Sequence[Sequence[object]]


class Scores(Protocol):
    """Every kind of evaluation has these."""

    images: int
    scenes: int
    per_class: list[ClassScore]
    skipped: list[str]
    notes: list[str]

    @property
    def mistakes(self) -> Sequence[object]: ...

    def summary(self) -> list[str]: ...


def summary_of(scores: Scores, figures: dict[str, tuple[float, tuple[float, float]]], metric: Metric) -> list[str]:
    """Each figure comes with its interval, and the baseline is that of `metric`."""
    lines = [f"Images: {scores.images:,}" + (f", and {len(scores.skipped):,} skipped" if scores.skipped else "")]
    for name, (value, (low, high)) in figures.items():
        lines.append(f"{name}: {value:.1%} (95% interval: {low:.1%} to {high:.1%})")
    if scores.scenes < scores.images:
        subject = "The intervals count" if len(figures) > 1 else "The interval counts"
        lines.append(f"{subject} the {scores.scenes:,} scenes that the images show.")
    baseline = baseline_score((each.images for each in scores.per_class), metric, scores.images)
    return [*lines, f"{baseline_name(metric)}: {baseline:.1%}"]


def described(scores: Scores) -> str:
    more = f"Mistakes: {len(scores.mistakes):,}. See .mistakes, and .per_class for each class's scores."
    return "\n".join([*scores.summary(), more, *scores.notes])


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def points(share: float) -> str:
    return f"{100 * share:+.1f}"
