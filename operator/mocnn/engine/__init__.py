"""Runs a resource of any kind over any store and any runner."""

from mocnn.engine.reconcile import reconcile, summarise, take_pass
from mocnn.engine.runner import AttemptStatus, Runner
from mocnn.engine.state import State

__all__ = ["AttemptStatus", "Runner", "State", "reconcile", "summarise", "take_pass"]
