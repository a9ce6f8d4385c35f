"""Calibrates a federation's classifier from sums over each site's images, so that no image's output leaves a site."""

from collections.abc import Iterable

import numpy as np

from mocnn.documents.cards import Calibration
from mocnn.documents.exchange import Answer, ConfidenceGaps
from mocnn.problems import SingleLabel
from mocnn.scores.accuracy import Labels
from mocnn.scores.calibration import BINS, Logits, confidence_gaps, temperature_loss

_TEMPERATURES = np.geomspace(1 / 20, 20, 121)


def losses_by_temperature(logits: Logits, truth: Labels, images: int) -> list[float] | None:
    """`images` counts the validation images of all sites. It returns None if the logits are not finite."""
    losses = [temperature_loss(logits, truth, temperature, images) for temperature in _TEMPERATURES]
    return losses if np.isfinite(losses).all() else None


def gaps_at(logits: Logits, truth: Labels, temperature: float) -> ConfidenceGaps:
    before, after = (
        confidence_gaps(SingleLabel().probabilities(logits / each), truth).tolist() for each in (1, temperature)
    )
    return ConfidenceGaps(before=before, after=after)


def pooled_temperature(answers: Iterable[Answer]) -> tuple[float, int]:
    """Returns the temperature with the least loss over all sites, and the number of their images."""
    usable = [answer for answer in answers if len(answer.losses or ()) == len(_TEMPERATURES)]
    if not usable:
        return 1, 0
    losses = np.array([answer.losses for answer in usable]).sum(axis=0)
    return float(_TEMPERATURES[losses.argmin()]), sum(answer.examples for answer in usable)


def pooled_calibration(temperature: float, images: int, tests: Iterable[Answer]) -> Calibration:
    before, after, tested = np.zeros(BINS), np.zeros(BINS), 0
    for answer in tests:
        if answer.gaps and len(answer.gaps.before) == len(answer.gaps.after) == BINS:
            before, after, tested = before + answer.gaps.before, after + answer.gaps.after, tested + answer.examples
    error_before, error = (min(1, np.abs(gaps).sum() / tested) if tested else None for gaps in (before, after))
    return Calibration(temperature=temperature, images=images, error=error, error_before=error_before)
