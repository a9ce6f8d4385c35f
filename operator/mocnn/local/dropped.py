"""Says which ready models an edit of the manifest takes away, and how to get them back."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import yaml

from mocnn.api.resource import Resource
from mocnn.api.search import ModelRequest, SearchSpec
from mocnn.kinds.search.state import SearchState
from mocnn.local.output import last_run
from mocnn.local.shell import command
from mocnn.store import CorruptError, DirectoryStore, keys


def dropped_models(store: DirectoryStore, resource: Resource, output: Path) -> Iterator[str]:
    """It covers the search that the resource continues, and the last one, if that is another."""
    if not isinstance(resource.spec, SearchSpec):
        return
    asked = {each.name: _network(each) for each in resource.spec.models}
    for uid in dict.fromkeys([resource.metadata.uid, last_run(store)]):
        if not (state := _search(store, uid)) or not (ready := state.ready_models()):
            continue
        if uid != resource.metadata.uid:
            fetch = command("fetch", output, "--uid", uid)
            yield f"The last search keeps its models ({', '.join(ready)}). To copy them: {fetch}"
            continue
        for request in (choice.request for choice in state.choices if choice.request.name in ready):
            if asked.get(request.name) != _network(request):
                fate = "replaced, as its entry changed" if request.name in asked else "dropped, as it is not listed"
                entry = yaml.safe_dump(_entry(request), default_flow_style=True, sort_keys=False, width=math.inf)
                yield f"The model {request.name} is {fate}. To get it back, list it in spec.models:"
                yield f"    - {entry.strip()}"


def _search(store: DirectoryStore, uid: str) -> SearchState | None:
    with suppress(CorruptError):  # a damaged neighbour must not stop this run
        return store.load(keys.state(uid, SearchState.kind), SearchState) if uid else None
    return None


def _entry(request: ModelRequest) -> dict[str, object]:
    return {"name": request.name} | request.plain()


def _network(request: ModelRequest) -> dict[str, object]:
    """What decides the network. Asking for int8 only adds a file."""
    return {"pick": "mostAccurate"} | request.plain() | {"int8": None}
