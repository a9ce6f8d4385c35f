"""The three lists that mocnn can be extended through: network families, tasks and resource kinds.

A package lists its built-in members as `BUILT_IN`. Another distribution adds one with an entry point in the group of
that package's name, such as `mocnn.families`.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib import import_module
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from mocnn.engine.kind import Kind
    from mocnn.families.base import Family
    from mocnn.tasks.base import Task

Member = TypeVar("Member")


class Registry(Mapping[str, Member]):
    """Members by name. They are imported on first use, so any layer may look one up."""

    def __init__(self, package: str) -> None:
        self._package = package

    @cached_property
    def _members(self) -> dict[str, Member]:
        built_in = import_module(self._package).BUILT_IN
        plugins = [entry.load() for entry in entry_points(group=self._package)]
        return {member.name: member for member in (*built_in, *plugins)}

    def __getitem__(self, name: str) -> Member:
        return self._members[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)


FAMILIES: Registry["Family"] = Registry("mocnn.families")
TASKS: Registry[type["Task"]] = Registry("mocnn.tasks")
KINDS: Registry["Kind"] = Registry("mocnn.kinds")
