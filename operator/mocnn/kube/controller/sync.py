"""One pass over one resource: from the watches, through the engine, and back to its status."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache, partial

from pydantic import ValidationError

from mocnn.api.errors import InputError, MocnnError, explain
from mocnn.api.resource import Resource
from mocnn.api.status import Cause, Phase, Status
from mocnn.engine import AttemptStatus, reconcile
from mocnn.engine.kind import KINDS, Kind
from mocnn.kube.client import STORAGE_SECRET, Cluster, Object
from mocnn.kube.controller.backoff import Backoff
from mocnn.kube.controller.concurrency import ConcurrencyLimit
from mocnn.kube.controller.conditions import milestones, with_conditions
from mocnn.kube.controller.deletions import watch_deletions
from mocnn.kube.controller.events import announce, subject_of
from mocnn.kube.controller.resources import ResourceCache, has_ended
from mocnn.kube.controller.shares import Shares
from mocnn.kube.controller.stuck import Stuck
from mocnn.kube.controller.workers import Key, Workers
from mocnn.kube.jobs.diagnosis import container_state
from mocnn.kube.jobs.manifest import TrainerImage, owner_mark
from mocnn.kube.jobs.runner import JobRunner
from mocnn.kube.jobs.watched import Watched
from mocnn.kube.mirror import Mirror
from mocnn.store import CorruptError, Entry, S3Store, keys
from mocnn.store.health import check_health
from mocnn.store.transport import IMPATIENT

log = logging.getLogger(__name__)

RETRY_SECONDS = 10
_RESYNC_SECONDS = 20  # no event tells of a store that went away, and status must within 30 s
_SETTLING_SECONDS = 2  # a new Job and its pod change several times, and one pass can take in them all
_LASTING = (CorruptError, InputError)  # an invalid spec, or a state that is damaged, too large or archived

_store = lru_cache(maxsize=256)(partial(S3Store, patience=IMPATIENT))  # keeps connections open between passes


class Controller:
    """Takes passes over resources, and writes their statuses and Events."""

    def __init__(self, cluster: Cluster, image: TrainerImage, max_jobs: int) -> None:
        self._cluster, self._image, self._max_jobs = cluster, image, max_jobs
        self.resources = ResourceCache()
        self._watched = Watched(cluster)
        self._secrets = Mirror(
            cluster, "secrets", {"fieldSelector": f"metadata.name={STORAGE_SECRET}"}, group=lambda _: STORAGE_SECRET
        )
        self._backoff, self._concurrency, self._stuck = Backoff(), ConcurrencyLimit(), Stuck()
        self._unfinished: dict[Key, str] = {}
        """The UID of each resource that had not ended at its last pass."""

    def watch(
        self, namespaces: Sequence[str], workers: Workers, on_deletion: Callable[[Key], None] = lambda _: None
    ) -> None:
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

        def deleted(key: Key, uid: str) -> None:
            self.resources.forget(key, uid)
            on_deletion(key)
            workers.wake(*key)

        self._shares = Shares(self._max_jobs, self._watched.unfinished_jobs, lambda key: workers.wake(*key))
        self._watched.start(namespaces, child_changed)
        self._secrets.start(namespaces, secret_changed)
        watch_deletions(self._cluster, namespaces, deleted, self._concurrency)

    def sync(self, kind: str, namespace: str, name: str) -> float | None:
        """Returns the seconds until the next pass, or None if only an edit can call for one."""
        key = (kind, namespace, name)
        self._tell_if_deleted(key)
        resource = self.resources.active(key)
        with _logged(key):
            delay = self._sync(key, resource) if resource else None
        if delay is None:
            self._backoff.end(key)
            self._shares.withdraw(key)
            self._stuck.forget(key)
            self._tell_if_deleted(key)  # the pass itself may have found that out
        return delay

    def _sync(self, key: Key, resource: Object) -> float | None:
        kind = KINDS[resource["kind"]]
        previous = kind.status.model_validate(resource.get("status", {}))
        if has_ended(resource):
            self._report(key, resource, previous, previous)
            return None
        self._unfinished[key] = resource["metadata"]["uid"]
        try:
            if (status := self._advance_or_fail(key, resource, previous)) is None:
                return _RESYNC_SECONDS
            delay = _delay(kind, status, previous)
        except Exception as error:
            self._backoff.end(key)
            self._shares.withdraw(key)
            status, delay = _held_up_by(error, resource, previous), RETRY_SECONDS
        if status.phase.is_final:
            del self._unfinished[key]
        return delay if self._report(key, resource, status, previous) else None

    def _advance_or_fail(self, key: Key, resource: Object, previous: Status) -> Status | None:
        """Returns the new status, or None while the resource is backing off."""
        try:
            return self._advance(key, _validated(resource), previous)
        except _LASTING as error:
            self._abandon(resource, error.reason)
            standing = {"phase": Phase.FAILED, "running": 0, "waiting": 0}
            return previous.model_copy(update=standing | Cause.of(error).plain())

    def _advance(self, key: Key, wanted: Resource, previous: Status) -> Status | None:
        kind, meta = KINDS[wanted.kind], wanted.metadata
        store = self._store_in(meta.namespace)
        runner = JobRunner(self._cluster, self._watched, self._image, wanted, store, self.resources.uid)
        states = _states_to_read(wanted, previous, runner)  # a dead store fails here, outside the concurrency limit
        obstacle = self._stuck.cause(key, (meta.uid, meta.generation), _attempts(wanted, previous, runner))
        inputs = None if previous.running else (meta.uid, meta.generation, states, runner.observe(), obstacle)
        if self._backoff.holds(key, inputs) and not self._shares.has_changed(key):
            return None
        self._backoff.end(key)

        full = check_health(store, meta.uid) if previous.running else None
        claim = partial(self._shares.claim, key, meta.uid, together=wanted.spec.trains_together, obstacle=obstacle)
        with self._concurrency.take(meta.namespace, sum(entry.size for entry in states)):
            status = reconcile(wanted, store, runner, datetime.now(UTC), claim)
        if full and not status.phase.is_final:
            status = status.model_copy(update=full.plain())
        is_idle = not status.running and status.waiting == len(runner.observe())
        if inputs and is_idle and kind.next_pass(status, previous) is None:
            self._backoff.begin(key, inputs)
        return status

    def _report(self, key: Key, resource: Object, status: Status, previous: Status) -> bool:
        """Write the status and its Events, if it has changed. Returns whether the resource is still there."""
        kind, meta, now = KINDS[resource["kind"]], resource["metadata"], datetime.now(UTC)
        status = with_conditions(kind, status, previous, meta["generation"], now)
        if status == previous:
            return True
        self._backoff.end(key)  # or a write that fails would not be tried again
        if not (written := self._cluster.set_status(resource, status.plain())):
            self.resources.forget(key, meta["uid"])
            return False
        self.resources.note_write(key, written)
        for milestone in milestones(kind, status, previous):
            announce(self._cluster, resource, milestone, now)
        return True

    def _abandon(self, resource: Object, reason: str) -> None:
        """Stop its work without the engine, which can't take a pass over it."""
        namespace, uid = resource["metadata"]["namespace"], resource["metadata"]["uid"]
        for job in self._watched.jobs.find(namespace, uid):
            self._cluster.delete("jobs", namespace, job["metadata"]["name"])
        KINDS[resource["kind"]].abandon(self._store_in(namespace), uid, reason)

    def _tell_if_deleted(self, key: Key) -> None:
        """It tries only once, as the bucket may have gone with its namespace. Jobs go by their owner reference."""
        kind, namespace, name = key
        if key in self._unfinished and self._unfinished[key] != self.resources.uid(*key):
            uid = self._unfinished.pop(key)
            try:
                KINDS[kind].abandon(self._store_in(namespace), uid, None)
            except MocnnError as error:
                log.warning("Could not record that %s/%s was deleted: %s", namespace, name, error.message)

    def _store_in(self, namespace: str) -> S3Store:
        secret = next(iter(self._secrets.find(namespace, STORAGE_SECRET)), None)
        return _store(self._cluster.storage_in(namespace, secret))


def _validated(resource: Object) -> Resource:
    model = KINDS[resource["kind"]].resource
    try:
        return model.model_validate({field: value for field, value in resource.items() if field != "status"})
    except ValidationError as error:
        raise InputError("InvalidSpec", explain(error, model)) from None


def _states_to_read(wanted: Resource, previous: Status, runner: JobRunner) -> list[Entry]:
    """Its own, and those of the resources that it waits for."""
    awaited = KINDS[wanted.kind].awaits(wanted.spec, previous)
    owners = [(wanted.metadata.uid, wanted.kind), *((runner.find(kind, name), kind) for kind, name in awaited)]
    return [entry for uid, kind in owners if uid and (entry := runner.store.stat(keys.state(uid, kind)))]


def _attempts(wanted: Resource, previous: Status, runner: JobRunner) -> list[AttemptStatus]:
    """These tell whether it is stuck. One whose Job was refused has no status of its own."""
    statuses = list(runner.observe().values())
    if previous.waiting and not statuses and previous.reason:
        return [AttemptStatus(stage="waiting", cause=Cause(reason=previous.reason, message=previous.message or ""))]
    return [each for each in statuses if each.stage == "waiting" or not wanted.spec.trains_together]


def _held_up_by(error: Exception, resource: Object, previous: Status) -> Status:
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
