"""Reads, checks and splits a source of labelled volumes, as a site and `mocnn inspect` both do."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mocnn.api.dataset import DatasetSpec
from mocnn.api.errors import InputError
from mocnn.datasets.layouts.patterns import matcher
from mocnn.datasets.sources.files import Files
from mocnn.datasets.workspace import Workspace
from mocnn.documents.dataset import Split
from mocnn.volumes.cases import Case, Volume, find_cases, read_case
from mocnn.volumes.groups import find_groups
from mocnn.volumes.resampling import Shape, shape_at
from mocnn.volumes.splits import VolumeEntry, split_volumes


class Item(NamedTuple):
    """An item holds what is known of one volume, short of its voxels."""

    case: Case
    digest: str
    group: str
    shape: Shape
    """Channels first."""
    spacing: tuple[float, ...]
    labels: set[int]

    def grid_at(self, spacing: Sequence[float]) -> Shape:
        try:
            return shape_at(spacing, self.shape[1:], self.spacing)
        except InputError as error:
            raise InputError(error.reason, f"{self.case.images[0]}: {error.message}", nameless=error.nameless) from None


class Inventory:
    """An inventory lists a source's volumes, and the digests in each split. A copy counts once."""

    def __init__(self, items: list[Item], splits: dict[Split, list[str]]) -> None:
        self.items, self.splits = items, splits
        self.by_digest = {item.digest: item for item in items}
        self.copies = [item for item in items if self.by_digest[item.digest] is not item]
        self.labels = sorted({label for item in items for label in item.labels})
        self.shape: list[int] = np.median([item.shape for item in items], axis=0).astype(int).tolist()
        self.spacing: list[float] = np.median([item.spacing for item in self.by_digest.values()], axis=0).tolist()


def take_inventory(
    files: Files[Any],
    spec: DatasetSpec,
    workspace: Workspace,
    keep: Callable[[str, Volume], None] = lambda _digest, _volume: None,
) -> Inventory:
    """`keep` is given each volume with its digest, as only one is held in memory."""
    is_excluded = matcher(spec.exclude or [])
    cases = find_cases([path for path in files.paths if not is_excluded(path)])
    groups = find_groups(cases, files, spec)
    items = []
    for case, group in zip(cases, groups, strict=True):
        workspace.heartbeat()
        volume = read_case(case, files.read, workspace.scratch)
        keep(digest := volume.digest, volume)
        labels = set(np.unique(volume.labels).tolist())
        items.append(Item(case, digest, group, volume.scan.voxels.shape, volume.scan.spacing, labels))
    _check_channels(items)
    _check_one_spelling(items)
    entries = [VolumeEntry(item.digest, item.group, is_healthy=not any(item.labels)) for item in items]
    return Inventory(items, split_volumes(entries, spec))


def _check_channels(items: list[Item]) -> None:
    examples = {item.shape[0]: item.case.images[0] for item in items}
    if len(examples) > 1:
        named = ", and ".join(f"{path} has {channels}" for channels, path in examples.items())
        raise _invalid("The volumes differ in their number of channels.", named)


def _check_one_spelling(items: list[Item]) -> None:
    """Some tools save a mask as 0 and 255, and others as 0 and 1."""
    low, high = (next((item.case.labels for item in items if item.labels == {0, mark}), None) for mark in (1, 255))
    if low and high and not any(item.labels >= {1, 255} for item in items):
        problem = "Some masks hold 0 and 1, and others 0 and 255. If they mark one thing, use one number for it."
        raise _invalid(problem, f"{low} holds 1, and {high} holds 255")


def _invalid(problem: str, example: str) -> InputError:
    return InputError("InvalidDataset", f"{problem} For example, {example}.", nameless=problem)
