"""The measured costs of networks whose family has no formula for them."""

from mocnn.api.base import Model
from mocnn.api.network import Architecture
from mocnn.documents.base import Stored


class Measurement(Model):
    """One untrained network's cost, or why it could not be built."""

    architecture: Architecture
    flops: int = 0
    parameters: int = 0
    workload: dict[str, int] | None = None
    """The amounts in mocnn.families.workload."""
    error: str | None = None
    probe_accuracy: float | None = None
    """The leave-one-out score of a linear probe on its frozen features. It guides the search and is never reported."""
    expected_accuracy: float | None = None
    """A guess, from that probe, at what the trained candidate will score."""
    epoch_seconds: float | None = None
    """An estimate for one pass over the training split, on one GPU or one core."""


class Survey(Stored):
    """Measurements of a whole space, or of a sample of a large one."""

    networks: list[Measurement]
    scores: dict[str, dict[int, list[float]]] = {}
    """The probes' scores: by backbone, then by side, and then by the number of stages dropped."""
    teacher: Architecture | None = None
    """The strongest frozen network that there was time for. Its features are in the store."""
    augmentation: str | None = None
    """The kinds of augmentation that keep these images' labels."""
    flops_per_second: float | None = None
    """About what one core of its machine gives an exported model."""
    cut_short_at: float | None = None
    """The seconds that it was allowed, if more would have let it probe more."""
