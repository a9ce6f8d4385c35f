"""What a search knows of one candidate."""

from mocnn.documents.results import Result
from mocnn.engine.state import TaskRecord


class ShortTrial(TaskRecord[Result]):
    """The record of a candidate's short training, whose score never stands on the front."""

    promoted: bool | None = None
    """Whether the candidate gets its full training, once that is decided."""
    estimate: float | None = None
    """If not, what it would probably have scored."""


class Candidate(TaskRecord[Result]):
    """The record of one point of the space."""

    point: tuple[int, ...]
    """Its architecture follows from this, and parsing each one on every pass would double a pass's time."""
    generation: int
    latency_ms: float | None = None
    told: bool = False
    seconds: float | None = None
    """What a time limit allows its training."""
    short: ShortTrial | None = None

    @property
    def is_pruned(self) -> bool:
        return self.short is not None and self.short.promoted is False

    @property
    def is_open(self) -> bool:
        return super().is_open and not self.is_pruned
