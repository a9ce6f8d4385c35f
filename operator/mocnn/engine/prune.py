"""Decides what can be removed from a store."""

import re
from collections.abc import Callable, Collection

from mocnn.api.errors import InputError
from mocnn.engine.state import State
from mocnn.engine.stored import stored_states
from mocnn.store import Entry, Store, keys


def prunable(store: Store, named: Collection[str], exists: Callable[[State], bool]) -> list[Entry]:
    """What can be made again, plus all of the `named` resources, in an order that is safe to delete in.

    `exists` tells whether anything may still act on one.
    """
    states = stored_states(store)
    doomed = [_named(states, name, exists) for name in named]
    kept = [state for state in states if state not in doomed]
    active = [state for state in kept if exists(state) and state.needs_files]

    entries = [entry for state in doomed for entry in store.entries(keys.resource(state.uid))]
    for state in kept:
        if state not in active:
            for folder_of in (keys.attempts, keys.checkpoints, keys.exchange):
                entries += store.entries(folder_of(state.uid))

    datasets = [state.dataset_digests() for state in active]
    if None not in datasets:
        needed = {digest for digests in datasets for digest in digests or ()}
        arrays = (
            entry for entry in store.entries(keys.DATASETS) if re.fullmatch("[0-9a-f]{32}", entry.key.split("/")[1])
        )
        entries += (entry for entry in arrays if entry.key.split("/")[1] not in needed)

    unshared = {key for state in doomed for key in state.cached_keys()}.difference(
        *(state.cached_keys() for state in kept)
    )
    for folder in (keys.RESULTS, keys.MODELS):
        entries += (entry for entry in store.entries(folder) if entry.key in unshared)
    # A description vouches for the files beside it, so it goes first.
    return sorted(entries, key=lambda entry: not entry.key.endswith(".json"))


def _named(states: list[State], name: str, exists: Callable[[State], bool]) -> State:
    matches = [state for state in states if name in (state.name, state.uid)]
    if len(matches) != 1:
        raise InputError(
            "SearchNotFound", f"{len(matches)} stored resources match {name}. Give a UID from `mocnn list`."
        )
    if exists(matches[0]):
        raise InputError("SearchExists", f"Delete the resource {matches[0].name} first, or it would start over.")
    return matches[0]
