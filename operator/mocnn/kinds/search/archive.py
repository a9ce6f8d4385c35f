"""Keeps a large search's state small, by moving settled candidates to pages that a pass need not read."""

from collections.abc import Iterator, Set

import moocore
import numpy as np

from mocnn.api.base import Model
from mocnn.documents.base import Json, Stored
from mocnn.documents.search_migrations import migrate_candidate
from mocnn.kinds.search.records import Candidate
from mocnn.store import CorruptError, Store, keys

PAGE_SIZE = 200
_RECENT = 50  # these always stay, as forecasts go by them


class ArchivePage(Stored):
    """A run of candidates that will never change again."""

    candidates: list[Candidate]

    @classmethod
    def migrate(cls, document: Json, found: int) -> None:
        for candidate in document["candidates"]:
            migrate_candidate(candidate)


class Archive(Model):
    """The pages hold a search's first candidates, in order. The state keeps a copy of those that still matter."""

    pages: int = 0
    copies: int = 0
    """So many of the state's candidates, from the first on, are such copies."""
    named: list[str] = []
    """The candidates that the spec has asked for by name. They matter, however poor they are."""
    trained: int = 0
    cached: int = 0
    gpu_seconds: float = 0
    """These three count the candidates of which the state has no copy."""

    def add(self, store: Store, uid: str, candidates: list[Candidate]) -> list[Candidate]:
        """Write the pages that are due, and take what no longer matters out of `candidates`. Returns that.

        A page counts only once the state is saved, so a kill in between just has it written again.
        """
        archived = self.copies
        while len(candidates) - archived >= PAGE_SIZE + _RECENT:
            page = ArchivePage(candidates=candidates[archived : archived + PAGE_SIZE])
            if not all(candidate.told for candidate in page.candidates):
                break
            store.save(keys.archive_page(uid, self.pages), page)
            self.pages += 1
            archived += PAGE_SIZE
        if archived == self.copies:
            return []
        kept = choosable(candidates[:archived]) | set(self.named)
        dropped = [candidate for candidate in candidates[:archived] if candidate.id not in kept]
        candidates[:archived] = [candidate for candidate in candidates[:archived] if candidate.id in kept]
        self.copies = archived - len(dropped)
        self._tally(dropped, sign=1)
        return dropped

    def recall(self, store: Store, uid: str, candidates: list[Candidate], names: Set[str]) -> None:
        """Make sure that `candidates` has these, if the search does, now and from now on."""
        if not (new := names - set(self.named)):
            return
        self.named += sorted(new)
        if missing := new - {candidate.id for candidate in candidates}:
            found = [candidate for candidate in self._read(store, uid) if candidate.id in missing]
            candidates[self.copies : self.copies] = found
            self.copies += len(found)
            self._tally(found, sign=-1)

    def everyone(self, store: Store, uid: str, candidates: list[Candidate]) -> list[Candidate]:
        """All of the search's candidates, in order, given the state's."""
        copies = {each.id: each for each in candidates[: self.copies]}  # their footprints may be newer
        return [*(copies.get(each.id, each) for each in self._read(store, uid)), *candidates[self.copies :]]

    def _read(self, store: Store, uid: str) -> Iterator[Candidate]:
        for number in range(self.pages):
            key = keys.archive_page(uid, number)
            if not (page := store.load(key, ArchivePage)):
                raise CorruptError("CorruptSearchState", f"{key} is missing.")
            yield from page.candidates

    def _tally(self, candidates: list[Candidate], sign: int) -> None:
        trained = sum(1 for candidate in candidates if candidate.attempts)
        self.trained += sign * trained
        self.cached += sign * (len(candidates) - trained)
        self.gpu_seconds += sign * sum(candidate.gpu_seconds for candidate in candidates)


def choosable(candidates: list[Candidate]) -> set[str]:
    """Returns those that failed, the first from each trainer image, and any that some pick could come to."""
    names = {candidate.id for candidate in candidates if not candidate.result}
    scored = [(each, each.result) for each in candidates if each.result]
    if not scored:
        return names
    names.update({each.image: each.id for each, _ in reversed(scored)}.values())
    objectives = np.array([(-net.accuracy, net.flops, *each.shipped.figures, net.parameters) for each, net in scored])
    # A front goes by one cost, and of two that tie on it keeps the first, even if the other has fewer parameters.
    for columns in ([0, 1], [0, 2], slice(None)):
        names.update(scored[index][0].id for index in np.flatnonzero(moocore.is_nondominated(objectives[:, columns])))
    return names
