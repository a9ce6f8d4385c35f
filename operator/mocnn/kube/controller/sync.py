"""One pass over one resource: from the watches, through the engine, and back to its status."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import NamedTuple

from pydantic import ValidationError

from mocnn.api.errors import InputError, MocnnError, explain
from mocnn.api.resource import Resource
from mocnn.api.status import Phase, Status
from mocnn.engine import reconcile
from mocnn.engine.kind import Kind
from mocnn.kube.client import STORAGE_SECRET, Cluster, Object
from mocnn.kube.controller.conditions import milestones, with_conditions
from mocnn.kube.controller.events import announce, subject_of
from mocnn.kube.controller.resources import Resources
from mocnn.kube.controller.shares import Shares
from mocnn.kube.controller.turns import Turns
from mocnn.kube.controller.workers import Key, Workers
from mocnn.kube.jobs.diagnosis import container_state
from mocnn.kube.jobs.manifest import TrainerImage, owner_mark
from mocnn.kube.jobs.runner import JobRunner
from mocnn.kube.jobs.watched import Watched
from mocnn.kube.mirror import Mirror
from mocnn.registry import KINDS
from mocnn.store import CorruptError, Entry, S3Store, keys
from mocnn.store.probe import probe
from mocnn.store.transport import IMPATIENT

log = logging.getLogger(__name__)

RETRY_SECONDS = 10
_RESYNC_SECONDS = 20  # no event tells of a store that went away, and status must within 30 s
_LONGEST_REST_SECONDS = 300
_SETTLING_SECONDS = 2  # a new Job and its pod change several times, and one pass can take in them all
_LASTING = (CorruptError, InputError)  # a state that is damaged, too large or archived won't mend by itself

_store = lru_cache(maxsize=256)(partial(S3Store, patience=IMPATIENT))  # keeps connections open between passes


class _Rest(NamedTuple):
    """While nothing runs, a pass over the same inputs would come to the same status."""

    inputs: object
    until: float


class Controller:
    """Takes passes over resources, and writes their statuses and Events."""

    def __init__(self, cluster: Cluster, image: TrainerImage, max_jobs: int) -> None:
        self._cluster, self._image, self._max_jobs = cluster, image, max_jobs
        self.resources = Resources()
        self._watched = Watched(cluster)
        self._secrets = Mirror(
            cluster, "secrets", {"fieldSelector": f"metadata.name={STORAGE_SECRET}"}, group=lambda _: STORAGE_SECRET
        )
        self._rests: dict[Key, _Rest] = {}
        self._turns = Turns()

    def watch(self, namespaces: Sequence[str], workers: Workers) -> None:
        """From now on, wake a resource's worker when its Jobs, its pods, its Secret or its share change."""

        def child_changed(child: Object) -> None:
            meta = child["metadata"]
            frees_a_slot = "terminated" in container_state(child) and "deletionTimestamp" not in meta
            for kind in KINDS:
                if name := meta.get("annotations", {}).get(owner_mark(kind)):
                    workers.wake(kind, meta["namespace"], name, within=0 if frees_a_slot else _SETTLING_SECONDS)

        def secret_changed(secret: Object) -> None:
            for key in self.resources.keys_in(secret["metadata"]["namespace"]):
                workers.wake(*key)

        self._shares = Shares(self._max_jobs, self._watched.unfinished_jobs, lambda key: workers.wake(*key))
        self._watched.start(namespaces, child_changed)
        self._secrets.start(namespaces, secret_changed)

    def sync(self, kind: str, namespace: str, name: str) -> float | None:
        """Returns the seconds until the next pass, or None if only an edit can call for one."""
        key = (kind, namespace, name)
        resource = self.resources.active(key)
        with _logged(key):
            delay = self._sync(key, resource) if resource else None
        if delay is None:
            self._rests.pop(key, None)
            self._shares.withdraw(key)
        return delay

    def _sync(self, key: Key, resource: Object) -> float | None:
        kind, meta = KINDS[resource["kind"]], resource["metadata"]
        previous, now = kind.status.model_validate(resource.get("status", {})), datetime.now(UTC)
        rest = self._rests.pop(key, None)
        try:
            status, rest = self._advance(key, resource, previous, rest)
            delay = _delay(kind, status, previous)
        except Exception as error:
            self._shares.withdraw(key)
            status, rest = _stopped_by(error, resource, previous), None
            delay = None if status.phase.is_final else RETRY_SECONDS

        if status is not previous:
            status = with_conditions(kind, status, previous, meta["generation"], now)
        if status != previous:
            if not (written := self._cluster.set_status(resource, status.plain())):
                self.resources.forget(key, meta["uid"])
                return None
            self.resources.note_write(key, written)
            for milestone in milestones(kind, status, previous):
                announce(self._cluster, resource, milestone, now)
        if rest and kind.next_pass(status, previous) is None:
            self._rests[key] = rest
        return delay

    def _advance(self, key: Key, resource: Object, previous: Status, rest: _Rest | None) -> tuple[Status, _Rest | None]:
        """The new status, and the terms on which the next pass may be skipped."""
        model = KINDS[resource["kind"]].resource
        try:
            wanted = model.model_validate({field: value for field, value in resource.items() if field != "status"})
        except ValidationError as error:
            return _failed(previous, "InvalidSpec", explain(error, model)), None
        meta = wanted.metadata
        secret = next(iter(self._secrets.find(meta.namespace, STORAGE_SECRET)), None)
        store = _store(self._cluster.storage_in(meta.namespace, secret))
        stored = store.stat(keys.state(meta.uid, wanted.kind))  # a dead store fails here, where it holds no turn
        runner = JobRunner(self._cluster, self._watched, self._image, wanted, store, self.resources.uid)

        inputs = None if previous.running else (meta.uid, meta.generation, stored, runner.observe())
        if rest and rest.inputs == inputs and time.monotonic() < rest.until and not self._shares.has_changed(key):
            return previous, rest
        full = probe(store, meta.uid, is_training=True) if previous.running else None
        status = self._reconcile(key, wanted, runner, stored)
        if full and not status.phase.is_final:
            status = status.model_copy(update=full.plain())
        is_idle = inputs and not status.running and status.waiting == len(runner.observe())
        return status, _Rest(inputs, time.monotonic() + _LONGEST_REST_SECONDS) if is_idle else None

    def _reconcile(self, key: Key, wanted: Resource, runner: JobRunner, stored: Entry | None) -> Status:
        claim = partial(self._shares.claim, key, wanted.metadata.uid, together=wanted.spec.trains_together)
        try:
            with self._turns.take(wanted.metadata.namespace, stored.size if stored else 0):
                return reconcile(wanted, runner.store, runner, datetime.now(UTC), claim)
        except _LASTING:
            for name in runner.observe():  # nothing would ever collect them
                runner.stop(name)
            raise


def _failed(previous: Status, reason: str, message: str) -> Status:
    return previous.model_copy(
        update={"phase": Phase.FAILED, "reason": reason, "message": message, "running": 0, "waiting": 0}
    )


def _stopped_by(error: Exception, resource: Object, previous: Status) -> Status:
    if isinstance(error, _LASTING):
        return _failed(previous, error.reason, error.message)
    if isinstance(error, MocnnError):
        reason, message = error.reason, error.message
    else:
        log.error("Reconciling failed", exc_info=error, extra=subject_of(resource))
        reason, message = "OperatorError", f"The operator hit a {type(error).__name__}; its log has the details."
    phase = Phase.PENDING if previous.phase.is_final else previous.phase  # the edit has yet to be acted on
    return previous.model_copy(update={"phase": phase, "reason": reason, "message": message})


def _delay(kind: Kind, status: Status, previous: Status) -> float | None:
    if status.phase.is_final:
        return None
    seconds = kind.next_pass(status, previous)
    return _RESYNC_SECONDS if seconds is None else seconds


@contextmanager
def _logged(key: Key) -> Iterator[None]:
    began, cpu_began = time.monotonic(), time.thread_time()
    yield
    times = {"seconds": time.monotonic() - began, "cpuSeconds": time.thread_time() - cpu_began}
    log.debug("Took a pass", extra=times | dict(zip(("kind", "namespace", "resource"), key, strict=True)))
