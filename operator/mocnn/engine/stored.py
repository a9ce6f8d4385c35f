"""Finds the states that a store holds."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from mocnn.api.errors import InputError, MocnnError
from mocnn.engine.kind import KINDS
from mocnn.engine.state import State
from mocnn.store import CorruptError, Store, keys

_UNREADABLE = ("NewerFormat", "ObjectArchived")


class Found(NamedTuple):
    """A stored resource, with either its state or the reason why that can't be read."""

    uid: str
    saved: datetime | None
    state: State | None = None
    damage: str | None = None


def scan(store: Store) -> Iterator[Found]:
    """Yields one at a time, as a state can be large. A damaged one does not hide the others."""
    listed = [(entry, *place) for entry in store.entries(keys.RESOURCES) if (place := _state_at(entry.key))]
    for entry, uid, kind in listed:
        try:
            if state := _load(store, uid, kind):
                yield Found(uid, entry.modified, state)
        except MocnnError as error:
            if not isinstance(error, CorruptError) and error.reason not in _UNREADABLE:
                raise
            yield Found(uid, entry.modified, damage=error.message.partition("\n")[0].rstrip(".") + ".")


def stored_states(store: Store) -> list[State]:
    """Returns those that can be read, oldest first."""
    return sorted((found.state for found in scan(store) if found.state), key=lambda state: (state.created, state.uid))


def find_state(store: Store, uid: str) -> State | None:
    return next((state for kind in KINDS if (state := _load(store, uid, kind))), None)


def load_state(store: Store, uid: str) -> State:
    if state := find_state(store, uid):
        return state
    raise InputError("SearchNotFound", f"Nothing is stored yet for the resource with UID {uid}.")


def _state_at(key: str) -> tuple[str, str] | None:
    """The UID and the kind, if this is a state's key."""
    uid = key.split("/")[1]
    return next(((uid, kind) for kind in KINDS if key == keys.state(uid, kind)), None)


def _load(store: Store, uid: str, kind: str) -> State | None:
    state = store.load(keys.state(uid, kind), KINDS[kind].state)
    return state.whole(store) if state else None
