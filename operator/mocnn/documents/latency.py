"""What timing networks yields."""

from pydantic import Field

from mocnn.api.base import Model
from mocnn.api.network import Architecture
from mocnn.api.search_status import LatencyStatus
from mocnn.documents.base import Stored


class Timing(Stored):
    """A timing is of one image in ONNX Runtime."""

    milliseconds: float = Field(gt=0)
    int8_milliseconds: float | None = Field(default=None, gt=0)
    raw_milliseconds: float | None = Field(default=None, gt=0)
    """The raw model is timed on a frame of 1920×1080 pixels."""
    activation_bytes: int | None = None
    int8_activation_bytes: int | None = None
    """The most that are alive at once."""
    threads: int
    processor: str


class TimedNetwork(Model):
    """One network of the sample, with its measured and predicted latency."""

    architecture: Architecture
    flops: int
    milliseconds: float
    predicted: float
    """The fit that predicted it left this network out."""


class LatencySurvey(Stored):
    """What predicts latency on one kind of machine."""

    prices: dict[str, float]
    """Milliseconds for a unit of each kind of work in mocnn.families.workload."""
    int8_prices: dict[str, float] | None = None
    fastest: float = 1e12
    """The most FLOPs in a millisecond of any file. It bounds networks that do work which none of these did."""
    quality: LatencyStatus
    timed: list[TimedNetwork]
