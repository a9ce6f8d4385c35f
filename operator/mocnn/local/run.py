"""Drives the engine until a resource ends, resuming whatever the output folder holds of it."""

import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

import filelock

from mocnn.api.errors import BlockedError, InputError
from mocnn.api.resource import Resource
from mocnn.api.search import SearchSpec
from mocnn.engine import State, take_pass
from mocnn.engine.state import ReadyModel
from mocnn.engine.stored import find_state, stored_states
from mocnn.kinds.search.origin import WAITING_FOR_SEARCH
from mocnn.local.dropped import dropped_models
from mocnn.local.hardware import find_hardware
from mocnn.local.identity import Reread, identify
from mocnn.local.liveness import running, stop_clock
from mocnn.local.manifest import load_manifest
from mocnn.local.output import last_run
from mocnn.local.runner import ProcessRunner
from mocnn.local.source import resolve, resolve_code, whole_path
from mocnn.store import DirectoryStore, keys
from mocnn.store.models import read_whole
from mocnn.tasks.base import Task

_REFRESH_SECONDS, _LONGEST_REFRESH_SECONDS, _IDLE_MULTIPLE = 1, 5, 30
"""A large search's passes come less often, or they would take a tenth of a core from its trainings."""


class Observer(Protocol):
    """Whatever shows a run's progress."""

    def say(self, text: str) -> None: ...

    def show(self, state: State, running: list[tuple[Task, str]]) -> None:
        """`running` has each running task, with the end of its log."""


@dataclass(frozen=True)
class Run:
    """A run that has ended, and the state that it began with."""

    store: DirectoryStore
    before: State
    state: State
    added: list[str]
    """The ready models that it did not begin with."""


def run(manifest: Path, output: Path, observer: Observer, fields: Mapping[str, Any]) -> Run:
    """`fields` replace those of the manifest's spec."""

    def read(state: State | None = None) -> Resource:
        def amend(plain: dict[str, Any]) -> None:
            if isinstance(plain.get("spec"), dict):
                plain["spec"] |= fields
            if state:
                state.keep_defaults(plain)

        return _localise(load_manifest(manifest, amend), manifest, output)

    try:
        resource = read()
    except InputError:
        # A manifest may be valid only under the defaults of the release that began it in this folder.
        if not (earlier := _first_valid(read, stored_states(DirectoryStore(output)))):
            raise
        resource = earlier
    hardware = find_hardware(resource.spec.trainer, resource.spec.trainings, together=resource.spec.trains_together)
    resource.spec.fit_to_machine(len(hardware.devices))

    env = {variable.name: variable.value for variable in resource.spec.trainer.env if variable.value is not None}

    store = DirectoryStore(output)
    with exclusively(store), closing(ProcessRunner(store, hardware, env)) as runner:
        observer.say(hardware.description)
        resource = identify(resource, read, store, observer.say)
        resource.spec.fit_to_machine(len(hardware.devices))
        resource.spec.trainer.gpus = int(hardware.devices[0] != "cpu")  # which the first estimates of time go by
        for line in dropped_models(store, resource, output):
            observer.say(line)
        with running(store, resource.metadata.uid):
            return _drive(resource, store, runner, observer)


def _drive(resource: Resource, store: DirectoryStore, runner: ProcessRunner, observer: Observer) -> Run:
    uid = resource.metadata.uid
    earlier = stored.ready_models() if (stored := find_state(store, uid)) else {}
    _discard_damaged_models(store, earlier.values(), observer)
    stop_clock(store, uid)
    suspended = resource.model_copy(update={"spec": resource.spec.model_copy(update={"suspend": True})})
    # Suspending lets go of the last run's tasks without counting them as failures.
    before = take_pass(suspended, store, runner, datetime.now(UTC))
    try:
        while True:
            began, state = time.process_time(), take_pass(resource, store, runner, datetime.now(UTC))
            if state.cause and state.cause.reason == WAITING_FOR_SEARCH:  # here, nothing else could run it
                raise InputError("SearchNotFound", f"{state.cause.message} Run it first, with the same --output.")
            if state.has_begun and last_run(store) != uid:
                store.write(keys.LAST_RUN, uid.encode())
            observer.show(state, runner.under_way())
            if state.phase.is_final:
                added = [name for name in state.ready_models() if name not in earlier]
                return Run(store, before, state.whole(store), added)
            idle = _IDLE_MULTIPLE * (time.process_time() - began)
            runner.wait(min(max(idle, _REFRESH_SECONDS), _LONGEST_REFRESH_SECONDS))
    except (KeyboardInterrupt, OSError):  # a closed terminal may fail a write before its signal comes
        with suppress(BlockedError):
            take_pass(suspended, store, runner, datetime.now(UTC))
        observer.say("Stopping at a checkpoint.")
        raise


def _discard_damaged_models(store: DirectoryStore, models: Iterable[ReadyModel], observer: Observer) -> None:
    """A pass makes a missing file again, but it reads none, and so can't tell that one is damaged."""
    for model in models:
        for file in model.files.values():
            if read_whole(file, store) is None:
                observer.say(f"{store.root / file.key} is damaged or missing, and will be made again.")
                store.delete(file.key)


def _first_valid(read: Reread, states: list[State]) -> Resource | None:
    for state in states:
        with suppress(InputError):
            if (resource := read(state)).metadata.name == state.name:
                return resource
    return None


@contextmanager
def exclusively(store: DirectoryStore) -> Iterator[None]:
    lock = filelock.FileLock(store.root / ".mocnn-lock", blocking=False)
    try:
        store.root.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            "OutputInUse", f"Another `mocnn run` is using {store.root}. Wait, or choose another."
        ) from None
    except OSError as error:
        raise InputError("OutputUnusable", f"Cannot use {store.root} as a folder: {error.strerror}.") from None
    try:
        yield
    finally:
        shutil.rmtree(store.scratch, ignore_errors=True)
        lock.release()


def _localise(resource: Resource, manifest: Path, output: Path) -> Resource:
    """Resolves the spec's paths on this machine."""
    spec = resource.spec
    if spec.suspend:
        raise InputError("InvalidSpec", "spec.suspend is true, so there is nothing to run. Here, Ctrl-C suspends.")
    for field, dataset in spec.datasets().items():
        resolve(dataset, field, manifest, output)
    for field, section in spec.networks().items():
        if section.model:
            section.model = resolve_code(section.model, f"{field}.model", manifest.parent)
    if isinstance(spec, SearchSpec) and spec.start_from:
        spec.start_from = str(whole_path(spec.start_from, manifest.parent))
    spec.trainer.image = None
    return resource
