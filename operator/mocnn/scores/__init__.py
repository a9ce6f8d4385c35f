"""How good a classifier's answers are. Only what needs no more than NumPy is imported here, as every trainer does."""

from mocnn.scores.accuracy import Labels, interval, score

__all__ = ["Labels", "interval", "score"]
