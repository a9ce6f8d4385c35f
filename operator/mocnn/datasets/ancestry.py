"""Knows again the images of the search that a retraining starts from, and says what has changed."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.spatial import KDTree

from mocnn.api.text import some
from mocnn.datasets.held_out import Rows, stratified_rows
from mocnn.datasets.ledger import Ledger, Role, read_ledger
from mocnn.datasets.related.copies import SIGNATURE_RADIUS
from mocnn.datasets.workspace import Workspace
from mocnn.documents.dataset import SPLITS, Changes, Dataset, Split
from mocnn.documents.origin import Ancestor
from mocnn.store import Store

_NEW = -1


class Ancestry:
    """An ancestry holds today's labelled images against an ancestor's."""

    def __init__(self, ancestor: Ancestor, ledger: Ledger, today: Ledger) -> None:
        self._ancestor, self._ledger, self._today = ancestor, ledger, today
        self._is_seen = _trained_on(ledger, ancestor)
        self._entries = _matches(today, ledger)
        self.earlier_splits: list[Split | None] = [self._split(entry) for entry in self._entries.tolist()]
        """Whatever the ancestor's networks trained on counts as train. A new image has none."""

    def _split(self, entry: int) -> Split | None:
        if entry == _NEW:
            return None
        return "train" if self._is_seen[entry] else SPLITS[self._ledger["role"][entry]]

    def counts(self, rows: Sequence[int]) -> dict[str, int]:
        """Of these rows, which are the ones in use. An image that was edited counts as kept."""
        entries = self._entries[rows]
        was_labelled = self._ledger["role"] <= Role.TEST
        is_kept = (entries != _NEW) & was_labelled[entries]
        is_present = np.isin(self._ledger["mark"], self._ledger["mark"][entries[is_kept]])
        return {
            "kept": int(is_kept.sum()),
            "added": int((~is_kept).sum()),
            "removed": int((was_labelled & ~is_present).sum()),
            "edited": int((self._today["mark"][rows] != self._ledger["mark"][entries])[is_kept].sum()),
            "relabelled": int((self._today["labels"][rows] != self._ledger["labels"][entries])[is_kept].sum()),
        }

    def applies(self, rows: Sequence[int]) -> bool:
        return self._ancestor.was_named or any(count for what, count in self.counts(rows).items() if what != "kept")

    def gone(self, rows: Sequence[int]) -> Ledger:
        """The entries that must be handed down, as their images may come back."""
        gone: Ledger = self._ledger[self._is_seen & ~np.isin(self._ledger["mark"], self._today["mark"][rows])]
        gone["role"] = Role.GONE
        return gone

    def changes(self, rows: Sequence[int], dataset: Dataset) -> Changes:
        earlier, counts = self._ancestor.dataset, self.counts(rows)
        assert earlier.ledger
        is_alike = earlier.preprocessing() == dataset.preprocessing()
        return Changes(since=earlier.digest, ledger=earlier.ledger, has_same_pixels=is_alike, kept=counts["kept"])

    def described(self, rows: Sequence[int], classes: list[str]) -> str:
        before, counts = self._ancestor.dataset.classes, self.counts(rows)
        images = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        kinds = {"New classes": {*classes} - {*before}, "Classes that are gone": {*before} - {*classes}}
        others = "".join(f" {kind}: {some(sorted(names))}." for kind, names in kinds.items() if names)
        return f"This starts from the last search of {self._ancestor.name}. Images since then: {images}.{others}"


def ancestries(ancestors: Iterable[Ancestor], today: Ledger, store: Store, workspace: Workspace) -> Iterable[Ancestry]:
    """One whose ledger is lost can't say what it trained on, and is passed over."""
    for ancestor in ancestors:
        if (ledger := read_ledger(ancestor.dataset.ledger, store, workspace)) is not None:
            yield Ancestry(ancestor, ledger, today)


def _trained_on(ledger: Ledger, ancestor: Ancestor) -> np.ndarray:
    is_seen, validation = ledger["role"] != Role.TEST, np.flatnonzero(ledger["role"] == Role.VALIDATION)
    strata, units = ledger["stratum"][validation], ledger["unit"][validation]
    is_seen[validation[stratified_rows(strata, ancestor.held_out, ancestor.seed, units)]] = False
    return np.isin(ledger["mark"], ledger["mark"][is_seen])


def _matches(today: Ledger, ledger: Ledger) -> Rows:
    """Each image's entry: one of the same pixels, or else a vanished one that looks the same or had its name."""
    by_mark = {mark: entry for entry, mark in reversed(list(enumerate(ledger["mark"].tolist())))}
    entries = np.array([by_mark.get(mark, _NEW) for mark in today["mark"].tolist()], np.int64)
    vanished, unknown = np.flatnonzero(~np.isin(ledger["mark"], today["mark"])), np.flatnonzero(entries == _NEW)
    if len(vanished) and len(unknown):
        by_name = dict(zip(ledger["name"][vanished].tolist(), vanished.tolist(), strict=True))
        namesakes = [by_name.get(name, _NEW) for name in today["name"][unknown].tolist()]
        distances, nearest = KDTree(ledger["signature"][vanished]).query(today["signature"][unknown])
        entries[unknown] = np.where(distances <= SIGNATURE_RADIUS, vanished[nearest], namesakes)
    return entries
