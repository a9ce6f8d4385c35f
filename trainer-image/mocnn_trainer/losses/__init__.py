"""The half of each of `mocnn.problems` that needs torch: its loss."""

from torch import Tensor

from mocnn.api.training import Metric
from mocnn.problems import MultiLabel
from mocnn_trainer.losses.base import Criterion
from mocnn_trainer.losses.multi_label import BinaryCrossEntropy
from mocnn_trainer.losses.single_label import CrossEntropy


def criterion_for(metric: Metric, labels: Tensor, classes: int, smoothing: float = 0) -> Criterion:
    """Returns the loss that serves a metric, for training on these labels. Only a softmax is smoothed."""
    if metric == MultiLabel.metric:
        return BinaryCrossEntropy(len(labels))
    return CrossEntropy.of(labels, classes, smoothing, is_balanced=metric == "balancedAccuracy")
