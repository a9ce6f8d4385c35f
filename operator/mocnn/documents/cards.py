"""The card that describes a trained model."""

from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic.alias_generators import to_snake

from mocnn.api.base import Model
from mocnn.api.errors import InputError
from mocnn.api.network import Architecture
from mocnn.api.training import Metric
from mocnn.documents.assets import Asset
from mocnn.documents.base import Stored
from mocnn.documents.dataset import baseline_name, baseline_score
from mocnn.documents.files import Checksum
from mocnn.documents.int8 import Int8
from mocnn.documents.preprocessing import Preprocessing, VolumePreprocessing
from mocnn.documents.results import Fraction, TrainingSummary

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Logits = NDArray[np.float32]

CARD = "card.json"
WEIGHTS = "model.safetensors"
ONNX = "model.onnx"
RAW_ONNX = "model-raw.onnx"
INT8_ONNX = "model-int8.onnx"
RAW_INT8_ONNX = "model-raw-int8.onnx"
KNOWN_ONNX = "model-known.onnx"
REFERENCE_INPUT = "reference.png"
REFERENCE_OUTPUT = "reference.json"
LITERT = "model.tflite"
README = "README.md"
CODE = "model.py"
SPLITS_FILE = "splits.safetensors"
PICTURES = "pictures.json"
SAMPLES = "samples.safetensors"
TEST_LOGITS = "test-logits.safetensors"

_IMAGENET = (
    "Most published weights were trained on ImageNet, whose terms allow only non-commercial research and education, "
    "and may bear on these weights."
)


class Calibration(Model):
    """How far the probabilities can be trusted."""

    temperature: float
    """The network's logits are divided by it, in every exported file."""
    offsets: list[float] | None = None
    """A multi-label model then adds one to each class's logit."""
    images: int
    """How many images it was fitted on, none of which the model trained on. With 0, it is not calibrated."""
    error: Fraction | None = None
    """The expected calibration error on the test split: the mean gap between confidence and accuracy. For a
    multi-label model it is the gap between probability and frequency, for each label."""
    error_before: Fraction | None = None
    """The same, of the network's own logits."""

    def applied(self, logits: "Logits") -> "Logits":
        return logits / self.temperature + (self.offsets or 0)

    def undone(self, logits: "Logits") -> "Logits":
        return (logits - (self.offsets or 0)) * self.temperature


class Known(Model):
    """How the model tells whether an image is like those that it was trained on."""

    fitted_on: int
    """How many training images show it what is usual."""
    unknown_images: int
    """How many examples of other things it was given."""
    threshold_images: int
    """How many validation images set the threshold, so that 95% of such images pass."""
    held_out: bool
    """Whether the network never trained on those. If it did, fewer new images pass."""
    test_passed: Fraction
    """The share of the test images that pass."""


class Card(Stored):
    """Describes an exported model. It is written last, so the model's files are there whenever it is."""

    family: str
    architecture: Architecture | None = None
    asset: Asset | None = None
    """The code or the pretrained weights that it was built from."""
    teacher: Asset | None = None
    """The pretrained weights of the network that it was distilled from."""
    classes: list[str]
    thresholds: list[float] | None = None
    """Only a multi-label model has them. It answers each class whose probability is at least its threshold."""
    preprocessing: Preprocessing | VolumePreprocessing
    flops: int
    parameters: int
    metric: str
    weights_digest: str
    onnx_difference: float
    """The largest gap between ONNX Runtime's logits and torch's."""
    onnx_bytes: int | None = None
    files: list[str] = [WEIGHTS, ONNX]
    """All that the store holds of it, beside this card."""
    checksums: dict[str, Checksum] | None = None
    calibration: Calibration | None = None
    notes: list[str] | None = None
    """What to know about its data before trusting its figures."""

    @property
    @abstractmethod
    def score(self) -> float | None:
        """The metric on the test split."""

    def figures(self) -> dict[str, str]:
        """What it scored, in words, for the README of a fetched model."""
        found = {} if self.score is None else {f"Test {metric_name(self.metric)}": f"{self.score:.1%}"}
        if self.calibration and self.calibration.error is not None:
            caveat = "" if self.calibration.images else " (not calibrated: no images were held out)"
            found["Calibration error"] = f"{self.calibration.error:.1%}{caveat}"
        return found

    @property
    def licence_note(self) -> str | None:
        """It is None unless the model owes something to published weights."""
        uses = {"starts from": self.asset, "was taught by": self.teacher}
        owed = [
            f"It {use} {each.name}, whose licence is {each.licence}."
            for use, each in uses.items()
            if each and each.licence
        ]
        return " ".join([*owed, _IMAGENET]) if owed else None

    def checksum(self, file: str) -> Checksum:
        """Earlier formats vouch only for the weights' digest and the size of the ONNX file."""
        known = self.checksums or {WEIGHTS: Checksum(sha256=self.weights_digest), ONNX: Checksum(size=self.onnx_bytes)}
        return known.get(file, Checksum())


class ClassScore(Model):
    name: str
    images: int
    recall: Fraction | None = None
    precision: Fraction | None = None
    threshold: Fraction | None = None
    average_precision: Fraction | None = None
    """Only a multi-label model has these two. Its recall and precision are those at the threshold."""


class ModelCard(Card):
    """A search's final model."""

    architecture: Architecture
    preprocessing: Preprocessing
    metric: Metric
    test_accuracy: Fraction
    """The metric on the test split, whichever it is."""
    test_interval: tuple[Fraction, Fraction]
    """95% confidence."""
    test_images: int
    test_scenes: int | None = None
    """The interval counts these, as shots of one scene tend to be right or wrong together."""
    per_class: list[ClassScore]
    confusion: list[tuple[int, int, int]]
    """(true class, predicted class, images) for each pair that occurred. A multi-label model has none."""
    training: TrainingSummary
    grew_from: list[TrainingSummary] | None = None
    """The earlier trainings whose weights it continued or was cut from, oldest first."""
    train_seconds: float
    dataset_digest: str
    licence: str | None = None
    int8: Int8 | None = None
    known: Known | None = None

    @property
    def score(self) -> float:
        return self.test_accuracy

    @property
    def baseline(self) -> float:
        return baseline_score((each.images for each in self.per_class), self.metric, self.test_images)

    @property
    def recalls(self) -> list[ClassScore]:
        """These are the classes that were tested, the weakest first."""
        return sorted((each for each in self.per_class if each.images), key=lambda each: each.recall or 0)

    @property
    def validation_accuracy(self) -> float | None:
        """This is the score of the last network of its shape that had seen no validation image."""
        lineage = [self.training, *reversed(self.grew_from or [])]
        scores = (each.validation_accuracy for each in lineage if each.architecture in (None, self.architecture))
        return next((score for score in scores if score is not None), None)

    def figures(self) -> dict[str, str]:
        low, high = self.test_interval
        test = f"Test {metric_name(self.metric)}"
        found = super().figures()
        scenes = f" of {self.test_scenes:,} scenes" if self.test_scenes not in (None, self.test_images) else ""
        found[test] += f" on {self.test_images:,} images{scenes} (95% interval: {low:.1%} to {high:.1%})"
        found[baseline_name(self.metric)] = f"{self.baseline:.1%}"
        if self.known:
            found["Test images that it calls known"] = f"{self.known.test_passed:.1%}"
        return found | (self.int8.figures(test) if self.int8 else {})


class FetchedCard(Card, extra="ignore"):
    """What it takes to use a fetched model, whichever kind of resource trained it."""

    @property
    def score(self) -> None:
        return None

    @classmethod
    def of(cls, folder: Path) -> Self:
        try:
            return cls.from_bytes((folder / CARD).read_bytes())
        except (OSError, ValueError):
            raise InputError("InvalidModel", f"{folder} has no {CARD} from `mocnn fetch`.") from None


def metric_name(metric: str) -> str:
    return to_snake(metric).replace("_", " ")
