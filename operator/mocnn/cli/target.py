"""Finds a resource by what the user calls it: an output folder, or a name in a cluster."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mocnn.api.errors import InputError
from mocnn.engine.kind import KINDS
from mocnn.engine.prune import Exists
from mocnn.engine.state import State
from mocnn.engine.stored import load_state, stored_states
from mocnn.local.liveness import as_it_stands
from mocnn.local.output import last_run, newest, output_folder, stored_run
from mocnn.local.run import exclusively
from mocnn.store import S3Store, Store, keys

if TYPE_CHECKING:
    from mocnn.kube.client import Cluster


@dataclass(frozen=True)
class Place:
    """A namespace of a kube context; by default the current ones."""

    context: str | None
    namespace: str | None

    @contextmanager
    def connect(self) -> Iterator[tuple["Cluster", str, S3Store]]:
        from mocnn.cli.cluster import connect

        with connect(self.context, self.namespace) as connection:
            yield connection

    @contextmanager
    def store(self, folder: Path | None) -> Iterator[Store]:
        if folder:
            yield output_folder(folder)
        else:
            with self.connect() as (_, _, store):
                yield store

    @contextmanager
    def for_pruning(self, folder: Path | None, named: Collection[str]) -> Iterator[tuple[Store, Exists]]:
        """A store, and a way to tell whether anything may still act on one of its resources."""
        if folder:
            with exclusively(local := output_folder(folder)):
                last = last_run(local)  # the one that `mocnn run` would resume
                yield local, lambda holder: holder.uid == last and not {holder.uid, holder.name} & set(named)
            return
        with self.connect() as (cluster, namespace, bucket):
            from mocnn.kube.retention import exists_in

            yield bucket, exists_in(cluster, namespace)

    @contextmanager
    def state(self, target: str, uid: str | None) -> Iterator[tuple[Store, State]]:
        prefix, _, name = target.partition("/")
        kinds_by_prefix = {kind.short_name: kind.name for kind in KINDS.values()}
        kind = kinds_by_prefix.get(prefix.lower()) if name and not Path(target).exists() else None
        if not kind and ("/" in target or target.startswith(".") or (Path(target) / keys.RESOURCES).is_dir()):
            folder = output_folder(Path(target))
            yield folder, as_it_stands(folder, load_state(folder, uid) if uid else stored_run(folder))
            return
        name, kinds = (name, [kind]) if kind else (target, list(KINDS))
        with self.connect() as (cluster, namespace, bucket):
            if not uid and (
                live := [found for each in kinds if (found := cluster.get_resource(each, namespace, name))]
            ):
                if len(live) > 1:
                    forms = " or ".join(f"{each}/{name}" for each in kinds_by_prefix)
                    raise InputError("NameAmbiguous", f"Two have that name. Say {forms}.")
                uid = live[0]["metadata"]["uid"]
            if uid:
                yield bucket, load_state(bucket, uid)
                return
            # The resource is gone, and its results are not.
            states = [each for each in stored_states(bucket) if (each.namespace, each.name) == (namespace, name)]
            yield bucket, newest([each for each in states if each.kind in kinds], f"{name} in namespace {namespace}")


def with_place(command: Callable[..., None]) -> Callable[..., None]:
    @click.option("--context", help="The kube context. By default the current one.")
    @click.option("-n", "--namespace", help="The namespace. By default the context's.")
    @wraps(command)
    def wrapper(context: str | None, namespace: str | None, **arguments: Any) -> None:
        command(place=Place(context, namespace), **arguments)

    return wrapper


def with_state(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command the `store` and `state` of its TARGET."""

    @click.argument("target")
    @click.option("--uid", help="An earlier one of the same name or folder, as `mocnn list` shows it.")
    @with_place
    @wraps(command)
    def wrapper(target: str, uid: str | None, place: Place, **arguments: Any) -> None:
        with place.state(target, uid) as (store, state):
            command(store=store, state=state, **arguments)

    return wrapper
