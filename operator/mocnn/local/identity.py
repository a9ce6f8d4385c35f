"""Decides whether a manifest continues what an output folder holds, or begins something new."""

from collections.abc import Callable
from contextlib import suppress
from itertools import count, takewhile

from mocnn.api.base import digest
from mocnn.api.errors import InputError
from mocnn.api.resource import Resource
from mocnn.engine.state import State
from mocnn.engine.stored import find_state
from mocnn.local.origin import start_from_earlier
from mocnn.local.output import last_run
from mocnn.local.source import code_fingerprint, fingerprint
from mocnn.store import CorruptError, Store

Reread = Callable[[State], Resource]
"""Reads the manifest again, with the defaults that a stored state was begun with."""


def identify(resource: Resource, reread: Reread, store: Store, say: Callable[[str], None]) -> Resource:
    """Gives the resource its UID. An edit that a cluster would refuse makes a new one, which still shares the cache."""
    files = [fingerprint(each) for dataset in resource.spec.datasets().values() for each in dataset.sources.values()]
    files += [code_fingerprint(section.model) for section in resource.spec.networks().values() if section.model]
    stem = digest(resource.kind, resource.metadata.name, files)[:12]
    stored = list(takewhile(bool, (find_state(store, f"{stem}-{number}") for number in count(1))))
    # Specs are compared, not hashed, so that a field added in a later release changes nothing.
    for state in filter(None, reversed(stored)):
        with suppress(InputError):  # the manifest makes no sense under those defaults
            continued = reread(state)
            if state.resumes_as(continued.spec):
                say("Resuming what the output folder holds.")
                state.retry()
                store.save(state.key, state)
                continued.metadata.uid = state.uid
                return continued
    resource.metadata.uid = f"{stem}-{len(stored) + 1}"
    last = None
    with suppress(CorruptError):  # a damaged neighbour must not stop this run
        last = find_state(store, last_run(store))
    has_new_files = last and not last.uid.startswith(stem)
    if start_from_earlier(resource, last if has_new_files else None, store):
        say("Looking for what has changed since the earlier search. `mocnn list` shows all runs.")
    elif last:
        say(
            "The manifest or its files have changed, or the last run failed, so this is a new run. "
            "It reuses every result that still applies; `mocnn list` shows the earlier ones."
        )
    return resource
