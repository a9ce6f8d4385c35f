"""The card that describes a trained model."""

from abc import abstractmethod

from mocnn.api.base import Model
from mocnn.api.network import Architecture
from mocnn.api.training import FinalTraining, Metric
from mocnn.documents.assets import Asset
from mocnn.documents.base import Stored
from mocnn.documents.preprocessing import Preprocessing, VolumePreprocessing
from mocnn.documents.results import Fraction


class Card(Stored):
    """Describes an exported model. It is written last, so the model's files are there whenever it is."""

    family: str
    architecture: Architecture | None = None
    asset: Asset | None = None
    """The code or the pretrained weights that it was built from."""
    classes: list[str]
    preprocessing: Preprocessing | VolumePreprocessing
    flops: int
    parameters: int
    metric: str
    weights_digest: str
    onnx_difference: float
    """The largest gap between ONNX Runtime's logits and torch's."""

    @property
    @abstractmethod
    def score(self) -> float | None:
        """The metric on the test split."""


class ClassScore(Model):
    name: str
    images: int
    recall: Fraction | None = None
    precision: Fraction | None = None


class ModelCard(Card):
    """A search's final model."""

    architecture: Architecture
    preprocessing: Preprocessing
    metric: Metric
    test_accuracy: Fraction
    test_interval: tuple[Fraction, Fraction]
    """95% confidence."""
    test_images: int
    per_class: list[ClassScore]
    confusion: list[tuple[int, int, int]]
    """(true class, predicted class, images) for each pair that occurred."""
    training: FinalTraining
    train_seconds: float
    dataset_digest: str

    @property
    def score(self) -> float:
        return self.test_accuracy
