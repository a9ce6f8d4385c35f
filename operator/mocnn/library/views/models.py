"""A ready model in words, and as `mocnn run --json` gives it."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from rich.filesize import decimal

from mocnn.api.latency import format_latency
from mocnn.documents.cards import ONNX, RAW_INT8_ONNX, RAW_ONNX, Card, ClassScore, ModelCard
from mocnn.documents.dataset import baseline_name
from mocnn.documents.federated_card import FederatedCard
from mocnn.engine.state import ReadyModel
from mocnn.library.views.words import counted, metric_field, metric_name, percent, span
from mocnn.scores.accuracy import wilson

_CLASSES_SHOWN = 5


def describe_model(name: str, model: ReadyModel) -> Iterator[str]:
    card, timing = model.card, model.latency
    yield f"Model {name}: {_score(card)}" + (f", {format_latency(timing.milliseconds)} an image." if timing else ".")
    if not isinstance(card, ModelCard):
        return
    if card.int8 and not card.int8.failure:
        figures = [percent(card.int8.test_accuracy or 0, card.test_images), decimal(card.int8.onnx_bytes or 0)]
        figures += [format_latency(timing.int8_milliseconds)] if timing and timing.int8_milliseconds else []
        yield f"  In int8: {', '.join(figures)}."
    found = map(_found, card.recalls)
    which = "each class" if len(card.recalls) <= _CLASSES_SHOWN else "its weakest classes"
    yield f"  Right in {which}: {', '.join(islice(found, _CLASSES_SHOWN))}."
    yield f"  {baseline_name(card.metric)} scores {percent(card.baseline, card.test_images)}."


def file_to_ship(card: Card) -> str:
    """One that does its own resizing, and in int8, if the model has such."""
    return next((file for file in (RAW_INT8_ONNX, RAW_ONNX) if file in card.files), ONNX)


def model_outcome(name: str, model: ReadyModel, folder: Path) -> dict[str, Any]:
    card, timing = model.card, model.latency
    int8 = card.int8 if isinstance(card, ModelCard) else None
    described = {
        "name": name,
        "architecture": card.architecture and card.architecture.plain(),
        "testDice" if card.metric == "dice" else "testAccuracy": card.score,
        "validationAccuracy": card.validation_accuracy if isinstance(card, ModelCard) else None,
        **metric_field(card.metric),
        "flops": card.flops,
        "latencyMs": timing and timing.milliseconds,
        "int8": int8 and int8.plain() | ({"latencyMs": timing.int8_milliseconds} if timing else {}),
        "onnx": str(folder / model.file(ONNX)),
        "fileToShip": str(folder / model.file(file_to_ship(card))),
    }
    return {key: value for key, value in described.items() if value is not None}


def _found(score: ClassScore) -> str:
    """A low threshold finds every image, so a class that has one also gives its precision."""
    found = f"{score.name} {round((score.recall or 0) * score.images)}/{score.images}"
    return found if None in (score.threshold, score.precision) else f"{found} at {score.precision:.0%} precision"


def _score(card: Card) -> str:
    if card.score is None:
        return "it had no test split"
    if isinstance(card, ModelCard):
        images, interval = card.test_images, card.test_interval
    elif isinstance(card, FederatedCard) and (images := sum(site.examples for site in card.per_site)):
        if card.metric == "dice":
            return f"{percent(card.score, images)} Dice on {counted(images, 'test volume')}"
        interval = wilson(card.score, images)
    else:
        return f"{card.score:.0%} test {metric_name(card.metric)}"
    score = f"{percent(card.score, images)} {metric_name(card.metric)}"
    return f"{score} on {counted(images, 'test image')} (95% interval {span(*interval)})"
