"""What a model predicts, and so how its outputs are scored, calibrated and turned into answers.

A metric belongs to one problem, so whatever names a metric names the problem too. The losses are in the trainer.
"""

import json
from collections.abc import Mapping, Sequence
from typing import cast

from mocnn.api.training import Metric
from mocnn.problems.base import Classification, Outputs, Problem, Targets
from mocnn.problems.multi_label import MultiLabel
from mocnn.problems.single_label import SingleLabel

__all__ = ["Classification", "MultiLabel", "Outputs", "Problem", "SingleLabel", "Targets", "problem_in", "problem_of"]


def problem_of(metric: str, thresholds: Sequence[float] | None = None) -> Classification:
    """For a classifier's card, give its `metric` and `thresholds`. For a dataset, give its `default_metric`."""
    return MultiLabel(thresholds) if metric == MultiLabel.metric else SingleLabel(cast(Metric, metric))


def problem_in(metadata: Mapping[str, str]) -> Classification:
    """Returns the problem of a classifier's ONNX file."""
    return MultiLabel(json.loads(metadata["thresholds"])) if "thresholds" in metadata else SingleLabel()
