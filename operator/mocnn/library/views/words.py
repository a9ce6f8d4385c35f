"""Networks and their figures in plain words, with no more digits than are known."""

import math

from mocnn.api.flops import format_flops
from mocnn.api.network import Architecture
from mocnn.api.training import Metric
from mocnn.documents import cards
from mocnn.documents.dataset import Dataset
from mocnn.families.pretrained import Pretrained, Variant
from mocnn.problems import MultiLabel
from mocnn.scores.accuracy import wilson

_WIDE_INTERVAL = 0.02


def metric_name(metric: str) -> str:
    return "Dice" if metric == "dice" else cards.metric_name(metric)


def short_name(metric: Metric) -> str:
    """For a heading. Balanced accuracy is an accuracy still, and needs no other."""
    return "mAP" if metric == MultiLabel.metric else "accuracy"


def metric_field(metric: str) -> dict[str, str]:
    """Says what the fields that are named for accuracy hold, where it is no accuracy."""
    return {"metric": metric} if metric == MultiLabel.metric else {}


def percent(share: float, images: int) -> str:
    """It has a decimal only if one image is worth less than a point, and is 100% only if none was wrong."""
    digits = int(images > 100)
    return f"{share if share == 1 else min(share, 1 - 0.01 / 10**digits):.{digits}%}"


def scored(share: float, images: int, metric: Metric) -> str:
    """A bare percentage is taken for an accuracy, so any other score is named."""
    return f"{percent(share, images)} {short_name(metric)}".removesuffix(" accuracy")


def span(low: float, high: float) -> str:
    """An interval, rounded outwards."""
    digits = int(high - low < _WIDE_INTERVAL)
    steps = 10**digits
    low, high = math.floor(round(100 * low * steps, 6)) / steps, math.ceil(round(100 * high * steps, 6)) / steps
    return f"{low:.{digits}f}-{high:.{digits}f}%"


def rounded(count: float) -> str:
    return format_flops(float(f"{count:.3g}"))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def validation_interval(accuracy: float, dataset: Dataset, metric: Metric) -> tuple[float, float]:
    """As for a test score, a scene counts once, and uneven classes count as fewer images if they weigh the same.

    A class's average precision varies about as a share of its images would.
    """
    counts = [count for count in dataset.counts["validation"] if count]
    draws = sum(counts) if metric == "accuracy" else len(counts) ** 2 / sum(1 / count for count in counts)
    independent = dataset.scenes["validation"] / dataset.size("validation") if dataset.scenes else 1
    return wilson(accuracy, draws * independent)


def network_name(family: str, architecture: Architecture) -> str:
    """Enough to know it by. `mocnn front --json` has every variable."""
    if family != Pretrained.name:
        return f"{family} {architecture}" if architecture.blocks else str(architecture)
    variant = Variant.of(architecture)
    words = [
        "trimmed" if variant.dropped_stages or variant.width < 1 else "",
        "" if variant.fine_tune else "frozen",
        variant.backbone.partition(".")[0].removesuffix("_100"),
        f"at {variant.resolution} px" if variant.resolution else "",
    ]
    return " ".join(filter(None, words))
