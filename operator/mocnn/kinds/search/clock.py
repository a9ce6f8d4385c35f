"""The time that counts toward spec.timeLimit."""

from datetime import datetime, timedelta

from mocnn.api.base import Model

_LONGEST_GAP = timedelta(seconds=90)
"""If two passes are further apart, nothing was running the search."""


class Clock(Model):
    """The clock stops while the search is suspended, or all of its Jobs are held up."""

    spent: float = 0
    running_since: datetime | None = None
    """When it was last read, unless it is stopped."""
    overtime: float = 0
    """It is added to the limit when the search succeeds, for the models that are asked for later."""

    def read(self, now: datetime) -> None:
        if self.running_since:
            self.spent += max(0, min(now - self.running_since, _LONGEST_GAP).total_seconds())
            self.running_since = now
