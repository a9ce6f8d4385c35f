"""Finds the states that a store holds."""

from collections.abc import Iterator

from mocnn.api.errors import InputError
from mocnn.engine.state import State
from mocnn.registry import KINDS
from mocnn.store import Store, keys


def stored_states(store: Store) -> list[State]:
    """Oldest first."""
    uids = {entry.key.split("/")[1] for entry in store.entries(keys.RESOURCES)}
    return sorted((state for uid in sorted(uids) for state in _states_of(store, uid)), key=lambda each: each.created)


def find_state(store: Store, uid: str) -> State | None:
    return next(_states_of(store, uid), None)


def load_state(store: Store, uid: str) -> State:
    if state := find_state(store, uid):
        return state
    raise InputError("SearchNotFound", f"Nothing is stored yet for the resource with UID {uid}.")


def _states_of(store: Store, uid: str) -> Iterator[State]:
    for name, kind in KINDS.items():
        if state := store.load(keys.state(uid, name), kind.state):
            yield state
