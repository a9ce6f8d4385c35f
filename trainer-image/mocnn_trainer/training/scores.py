"""Moved to mocnn.scores."""

from mocnn.scores import Labels, interval, score

__all__ = ["Labels", "interval", "score"]
