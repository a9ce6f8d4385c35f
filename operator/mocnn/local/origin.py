"""Has a new run start from an earlier search: the one that the user names, or else the output folder's last."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from mocnn.api.errors import InputError
from mocnn.api.resource import Resource
from mocnn.api.search import SearchSpec
from mocnn.documents.origin import Origin
from mocnn.engine.state import State
from mocnn.kinds.search.origin import origin_of
from mocnn.kinds.search.state import SearchState
from mocnn.local.output import output_folder, stored_run
from mocnn.store import Store, keys


def start_from_earlier(resource: Resource, last: State | None, store: Store) -> bool:
    """`last` is the folder's last run, if its files were others. Returns whether there is an origin."""
    if not isinstance(spec := resource.spec, SearchSpec):
        return False
    origin = None
    if isinstance(last, SearchState) and _is_same_job(last, resource.metadata.name, spec):
        origin = last.origin
        # A retraining that was stopped before it had any model has less to hand down than its own origin.
        if not origin or last.has_succeeded or last.ready_models():
            with suppress(InputError):
                origin = origin_of(last, spec, was_named=False)
    if not origin and spec.start_from:
        origin = _imported(Path(spec.start_from), spec, store)
    if origin:
        identity = resource.metadata.model_dump(include={"uid", "namespace", "name"})
        state = SearchState(**identity, created=datetime.now(UTC), spec=spec, origin=origin)
        store.save(state.key, state)
    return origin is not None


def _is_same_job(last: SearchState, name: str, spec: SearchSpec) -> bool:
    """A split that the user now asks for, or other code, would be overruled by what is inherited."""
    return last.name == name and last.spec.may_become(last.resolved(spec))


def _imported(folder: Path, spec: SearchSpec, store: Store) -> Origin:
    """The files that it needs are copied, so the other folder may then be removed."""
    source = output_folder(folder)
    if not isinstance(earlier := stored_run(source), SearchState):
        raise InputError("SearchNotFound", f"startFrom: the last run in {folder} is not a search.")
    origin = origin_of(earlier, spec, was_named=True)
    dataset = origin.ancestor.dataset
    files = [dataset.ledger, *(each.weights for each in origin.networks)]
    features = [
        each.key for each in source.entries(keys.DATASETS) if each.key.startswith(keys.all_features(dataset.digest))
    ]
    for key in (*(file.key for file in files if file), *features):
        if not store.stat(key) and (file := source.fetch(key, source.scratch)):
            store.upload(key, file)
    return origin
