"""All that a fetched model can say of an image: its classes, whether it is known, and where it looked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mocnn.api.errors import InputError
from mocnn.documents import cards
from mocnn.images.heatmap import Heat
from mocnn.library.predictor import Predictor
from mocnn.problems import Outputs

_SAME_NETWORK = (cards.ONNX, cards.RAW_ONNX, cards.INT8_ONNX, cards.RAW_INT8_ONNX)


@dataclass(frozen=True, repr=False)
class Answer:
    """An answer holds what a model says of one image. What it has no means to say is None."""

    classes: list[str]
    """Those that it answers, the likeliest first. A multi-label model may answer several, or none."""
    top: list[tuple[str, float]]
    """The likeliest classes, each with its probability."""
    known: bool | None
    heats: list[Heat] = field(compare=False)
    """Where it found each of `classes`, if heat maps were asked for."""
    _names: list[str]
    _probabilities: Outputs = field(compare=False)

    @property
    def probabilities(self) -> dict[str, float]:
        """Of every class, in the model's order."""
        return dict(zip(self._names, self._probabilities.tolist(), strict=True))

    @property
    def heat(self) -> Heat | None:
        """Where it found any of `classes`."""
        return np.stack(self.heats).max(axis=0) if self.heats else None

    @property
    def label(self) -> str:
        return self.top[0][0]

    @property
    def probability(self) -> float:
        return self.top[0][1]

    def __repr__(self) -> str:
        top = f", top={[(label, round(each, 4)) for label, each in self.top]}" if len(self.top) > 1 else ""
        return f"Answer(label={self.label!r}, probability={self.probability:.4f}, known={self.known}{top})"


class MultiLabelAnswer(Answer):
    """Its `label` is only the likeliest class, which may fall short of its threshold. Read `classes`."""

    def __repr__(self) -> str:
        return f"Answer(classes={self.classes}, known={self.known})"


class Answerer:
    """The classes come from the file that is named, and the rest from the model-known.onnx beside it."""

    def __init__(self, model: Path) -> None:
        fuller = (model if model.is_dir() else model.parent) / cards.KNOWN_ONNX
        self._predictor = self._judge = Predictor(fuller if model.is_dir() and fuller.exists() else model)
        if model.is_file() and model.name in _SAME_NETWORK and fuller.exists():
            self._judge = Predictor(fuller)
        self.classes, self.preprocessing = self._predictor.classes, self._predictor.preprocessing
        self.problem = self._predictor.problem
        self._form = MultiLabelAnswer if self._predictor.is_multi_label else Answer
        if (self._judge.classes, self._judge.preprocessing) != (self.classes, self.preprocessing):
            raise InputError("InvalidModel", f"{fuller} is of another model than {model}. Fetch the model again.")

    def require_heatmaps(self) -> None:
        if "known" not in self._judge.outputs:
            raise InputError(
                "InvalidModel",
                f"Heat maps need the {cards.KNOWN_ONNX} of a fetched folder, and there is none. A federation's "
                "model has none, nor has one of release 0.2.0 or earlier, or a custom one of no known form.",
            )
        if "heatmaps" not in self._judge.outputs:
            raise InputError(
                "InvalidModel",
                "This model has no heat maps. They need a network that ends by averaging a square grid of features, "
                "followed by nothing but linear layers.",
            )

    def answers(self, squares: Sequence[NDArray[np.uint8]], count: int, *, with_heat: bool) -> Iterator[Answer]:
        found = self._judge.run(squares)
        if self._predictor is not self._judge:
            found = (judged | own for judged, own in zip(found, self._predictor.run(squares), strict=True))
        return (self._answer(each, count, with_heat=with_heat) for each in found)

    def _answer(self, found: dict[str, NDArray[Any]], count: int, *, with_heat: bool) -> Answer:
        probabilities = found["probabilities"]
        answered = self.problem.classes_in(self.problem.answers(probabilities))
        answered.sort(key=probabilities.item, reverse=True)
        ranked = (-probabilities).argsort(kind="stable")[:count].tolist()
        return self._form(
            classes=[self.classes[index] for index in answered],
            top=[(self.classes[index], probabilities.item(index)) for index in ranked],
            known=bool(found["known"]) if "known" in found else None,
            heats=[self.problem.heat(found["heatmaps"], index) for index in answered] if with_heat else [],
            _names=self.classes,
            _probabilities=probabilities,
        )
