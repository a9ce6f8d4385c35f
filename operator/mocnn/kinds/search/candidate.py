"""What a search knows of one candidate."""

from mocnn.documents.results import Result
from mocnn.engine.state import TaskRecord


class Candidate(TaskRecord[Result]):
    """The record of one point of the space."""

    point: tuple[int, ...]
    """Its architecture follows from this, and parsing each one on every pass would double a pass's time."""
    generation: int
    latency_ms: float | None = None
    told: bool = False
    seconds: float | None = None
    """What a time limit allows its training."""
