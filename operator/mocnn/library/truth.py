"""Reads a source's labels in the terms of a fetched model."""

from pathlib import Path
from typing import Any

from mocnn.api.dataset import DatasetSpec
from mocnn.api.text import some
from mocnn.datasets.collection import Sample, classes_of, invalid
from mocnn.library.predictor import Predictor
from mocnn.library.sources import spec_of
from mocnn.problems import Classification, Targets


def spec_for(predictor: Predictor, source: str, layout: dict[str, Any], scratch: Path) -> DatasetSpec:
    """A multi-label model settles what an empty cell, or a second row for an image, means."""
    spec = spec_of(source, layout, scratch)
    is_settled = predictor.is_multi_label and spec.multi_label is None
    return spec.model_copy(update={"multi_label": True}) if is_settled else spec


def check_form(predictor: Predictor, samples: list[Sample]) -> None:
    if not predictor.is_multi_label and (others := [each.path for each in samples if len(each.labels) != 1]):
        raise invalid(
            f"The model gives each image one class, and these have several or none: {some(others, 3)}. If each cell "
            "of the table is one class, give --no-multi-label."
        )


def check_labels(predictor: Predictor, samples: list[Sample]) -> None:
    """Refuses labels that the model could never answer."""
    check_form(predictor, samples)
    if unknown := sorted(classes_of(samples) - set(predictor.classes)):
        raise invalid(
            f"The model doesn't know these classes: {some(unknown)}. Its own are {some(predictor.classes, 20)}."
        )


def truth_of(samples: list[Sample], classes: list[str], problem: Classification) -> Targets:
    if not any(sample.labels for sample in samples):
        raise invalid("None of the images to score has a class. `mocnn predict` shows what a model finds in them.")
    numbers = {name: number for number, name in enumerate(classes)}
    return problem.targets([[numbers[name] for name in sample.labels] for sample in samples], len(classes))
