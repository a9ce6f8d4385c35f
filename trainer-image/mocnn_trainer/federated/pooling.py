"""Pools the sites' scores into the one that all their examples together would get."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from mocnn.documents.exchange import Score
from mocnn.documents.federated_card import SiteTest


def pooled_score(scores: Iterable[tuple[int, Score]]) -> Score:
    """It is given each site's number of examples with its score."""
    sized = [(max(1, examples), score) for examples, score in scores]
    loss = fmean([score.loss for _, score in sized], [examples for examples, _ in sized])
    return Score(loss=loss, metric=_pooled([(score.metric, examples, score.counted) for examples, score in sized]))


def pooled_test_score(tests: Sequence[SiteTest]) -> float | None:
    return _pooled([(each.score, each.examples, each.counted) for each in tests]) if tests else None


def _pooled(metrics: Sequence[tuple[float, int, int | None]]) -> float:
    """If no site counted any example, all were healthy and rightly left blank."""
    weights = [examples if counted is None else min(counted, examples) for _, examples, counted in metrics]
    return min(1, fmean([metric for metric, _, _ in metrics], weights)) if any(weights) else 1
