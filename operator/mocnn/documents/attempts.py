"""What a running attempt leaves beside its result."""

from datetime import datetime

from mocnn.api.status import Cause
from mocnn.documents.base import Stored


class Failure(Stored, Cause):
    """Why a task gave no result. It belongs to one attempt, and is never cached."""

    permanent: bool = False
    """Another attempt would end the same way."""


class Heartbeat(Stored):
    """A trainer's latest sign of progress."""

    time: datetime
