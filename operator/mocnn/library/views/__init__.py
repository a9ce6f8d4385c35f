"""How each kind of resource is put into words, for a terminal or a notebook."""

from abc import ABC, abstractmethod
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

from rich.console import Console

from mocnn.engine.kind import KINDS
from mocnn.engine.state import State

Shown = TypeVar("Shown", bound=State)


class View(ABC, Generic[Shown]):
    """What the commands and the library print for one kind."""

    @abstractmethod
    def follow(self, state: Shown) -> str:
        """Say what has happened since the last call, and return a headline."""

    @abstractmethod
    def outcome(self, state: Shown, before: Shown) -> dict[str, Any]:
        """Its part of `mocnn run --json`. `before` is the state that this run began with."""

    @abstractmethod
    def contents(self, state: Shown) -> str:
        """Its cell in `mocnn list`."""

    @abstractmethod
    def models_standing(self, state: Shown) -> str:
        """Why there may be no model to fetch."""

    def warnings(self, state: Shown) -> list[str]:
        """What is amiss with its models."""
        return []

    def conclude(self, console: Console, state: Shown, outcome: dict[str, Any]) -> str:
        """Print the results, and return what to add to the closing line."""
        return ""


def view_of(state: State) -> View[Any]:
    view: View[Any] = resolve_name(KINDS[state.kind].view)()
    return view
