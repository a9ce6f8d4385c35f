"""Decides what can be removed from a store."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from posixpath import dirname

from mocnn.api.errors import InputError
from mocnn.engine.stored import Found, scan
from mocnn.store import Entry, Store, keys

_ARRAYS = re.compile(rf"{keys.DATASETS}/(?P<digest>[0-9a-f]{{32}})/")
_CODE = re.compile(rf"{keys.ASSETS}/[0-9a-f]+/[^/\"]+\.py".encode())


@dataclass(frozen=True, kw_only=True)
class Holder:
    """A stored resource, cut down to what it holds on to. Of a damaged one, only the UID is known."""

    uid: str
    namespace: str | None = None
    name: str | None = None
    damage: str | None = None
    saved: datetime | None = None
    needs_files: bool = True
    datasets: set[str] | None = None
    """It is None if the resource may be using any."""
    shared_keys: set[str] = field(default_factory=set)
    """These are its results, networks, models, ledgers and code. Pretrained weights may have been uploaded by hand."""


Exists = Callable[[Holder], bool]
"""Tells whether anything may still act on a resource."""


def prunable(
    store: Store,
    named: Collection[str],
    exists: Exists,
    *,
    unused_since: datetime | None = None,
    warn: Callable[[str], None] = lambda _: None,
) -> list[Entry]:
    """What can be made again, plus all of the `named` resources, in an order that is safe to delete in.

    With `unused_since`, it spares whatever was written, or belongs to a resource that was at work, after that time.
    """

    def is_recent(time: datetime | None) -> bool:
        return unused_since is not None and (time is None or time > unused_since)

    holders = [_holder(found) for found in scan(store)]
    doomed = [_named(holders, name, exists) for name in dict.fromkeys(named)]
    kept = [holder for holder in holders if holder not in doomed]
    active = [holder for holder in kept if holder.needs_files and exists(holder)]
    recent = [holder for holder in kept if is_recent(holder.saved)]

    entries = [entry for holder in doomed for entry in store.entries(keys.resource(holder.uid))]
    for holder in kept:
        if holder.damage:
            warn(f"Skipping {holder.uid}: {holder.damage} To remove it, add --search {holder.uid}.")
        elif holder not in active and holder not in recent:
            entries += _working_files(store, holder.uid)

    if all(holder.datasets is not None for holder in active):
        needed = {digest for holder in active + recent for digest in holder.datasets or ()}
        for digest, arrays in _arrays(store).items():
            if digest not in needed and not any(is_recent(entry.modified) for entry in arrays):
                entries += arrays

    if not any(holder.damage for holder in kept):
        entries += _unshared(store, doomed, kept)
        entries += (entry for entry in _spare_networks(store, kept, active) if not is_recent(entry.modified))
    elif doomed:
        warn("Results and models stay, as a skipped resource may hold them too.")
    # A description vouches for the files beside it, so it goes first.
    return sorted(dict.fromkeys(entries), key=lambda entry: not entry.key.endswith(".json"))


def _holder(found: Found) -> Holder:
    if not (state := found.state):
        return Holder(uid=found.uid, saved=found.saved, damage=found.damage)
    # By the state's text, because a federation names the code of the search that it came from in other fields.
    code = {key.decode() for key in _CODE.findall(state.to_bytes())}
    return Holder(
        uid=state.uid,
        namespace=state.namespace,
        name=state.name,
        saved=found.saved,
        needs_files=state.needs_files,
        datasets=state.dataset_digests(),
        shared_keys=state.cached_keys() | code,
    )


def _named(holders: list[Holder], name: str, exists: Exists) -> Holder:
    matches = [holder for holder in holders if name in (holder.name, holder.uid)]
    if len(matches) != 1:
        raise InputError(
            "SearchNotFound", f"{len(matches)} stored resources match {name}. Give a UID from `mocnn list`."
        )
    (holder,) = matches
    if exists(holder):
        raise InputError("SearchExists", f"Delete the resource {holder.name or name} first, or it would start over.")
    return holder


def _working_files(store: Store, uid: str) -> Iterator[Entry]:
    for folder in (keys.attempts(uid), keys.checkpoints(uid), keys.exchange(uid)):
        yield from store.entries(folder)


def _arrays(store: Store) -> dict[str, list[Entry]]:
    """Returns them by their dataset's digest."""
    found: dict[str, list[Entry]] = {}
    for entry in store.entries(keys.DATASETS):
        if match := _ARRAYS.match(entry.key):
            found.setdefault(match["digest"], []).append(entry)
    return found


def _spare_networks(store: Store, kept: list[Holder], active: list[Holder]) -> Iterator[Entry]:
    """These are the weights that no pick could choose. A resource at work may not know of its newest ones yet."""
    needed = {key for holder in kept for key in holder.shared_keys}
    for entry in store.entries(keys.NETWORKS):
        is_known = all(entry.modified and holder.saved and entry.modified < holder.saved for holder in active)
        if entry.key not in needed and is_known:
            yield entry


def _unshared(store: Store, doomed: list[Holder], kept: list[Holder]) -> Iterator[Entry]:
    unshared = {key for holder in doomed for key in holder.shared_keys}
    unshared.difference_update(*(holder.shared_keys for holder in kept))
    # What was exported from a model's weights goes with them.
    beside_weights = {dirname(key) for key in unshared if key.endswith(keys.WEIGHTS)}
    for folder in (keys.RESULTS, keys.MODELS, keys.ASSETS, keys.SPLITS) if unshared else ():
        for entry in store.entries(folder):
            if entry.key in unshared or dirname(entry.key) in beside_weights:
                yield entry
