"""One pass over one resource: from the API server, through the engine, and back to its status."""

import logging
import threading
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

from pydantic import ValidationError

from mocnn.api.errors import MocnnError, explain
from mocnn.api.status import Phase, Status
from mocnn.engine import reconcile
from mocnn.engine.kind import Kind, Milestone
from mocnn.kube.client import ApiError, Cluster, Object
from mocnn.kube.controller.conditions import milestones, with_conditions
from mocnn.kube.jobs.manifest import TrainerImage
from mocnn.kube.jobs.runner import JobRunner
from mocnn.registry import KINDS
from mocnn.store import S3Store

log = logging.getLogger(__name__)

RETRY_SECONDS = 5
_RESYNC_SECONDS = 20  # no event tells of a store that went away, and status must within 30 s
_PASSES_AT_ONCE = 6  # each holds a whole state in memory
_PROBE = "probe"

_store = lru_cache(maxsize=256)(S3Store)  # keeps connections open between passes


class Controller:
    """Takes passes over resources, and writes their statuses and Events."""

    def __init__(self, cluster: Cluster, image: TrainerImage) -> None:
        self._cluster, self._image = cluster, image
        self._turns = threading.Semaphore(_PASSES_AT_ONCE)

    def sync(self, kind: str, namespace: str, name: str) -> float | None:
        """Returns the seconds until the next pass, or None if only an edit can call for one."""
        resource = self._cluster.get_resource(kind, namespace, name)
        if resource is None or "deletionTimestamp" in resource["metadata"]:
            return None  # its Jobs go with it, by their owner reference
        previous = KINDS[kind].status.model_validate(resource.get("status", {}))
        generation = resource["metadata"]["generation"]
        if previous.phase.is_final and previous.observed_generation == generation:
            return None

        now = datetime.now(UTC)
        status = with_conditions(KINDS[kind], self._advance(resource, previous), previous, generation, now)
        if status != previous:
            self._cluster.set_status(resource, status.plain())
            for milestone in milestones(KINDS[kind], status, previous):
                self._announce(resource, milestone, now)
        return _delay(KINDS[kind], status, previous)

    def _advance(self, resource: Object, previous: Status) -> Status:
        model = KINDS[resource["kind"]].resource
        try:
            wanted = model.model_validate({key: value for key, value in resource.items() if key != "status"})
        except ValidationError as error:
            return previous.model_copy(
                update={"phase": Phase.FAILED, "reason": "InvalidSpec", "message": explain(error, model)}
            )
        try:
            store = _store(self._cluster.storage(wanted.metadata.namespace))
            store.read(_PROBE)  # a dead store fails here, where it holds no turn
            with self._turns:
                return reconcile(wanted, store, JobRunner(self._cluster, wanted, self._image), datetime.now(UTC))
        except MocnnError as error:
            reason, message = error.reason, error.message
        except Exception as error:
            log.exception("Reconciling failed", extra=_subject(resource))
            reason, message = "OperatorError", f"The operator hit a {type(error).__name__}; its log has the details."
        phase = Phase.PENDING if previous.phase.is_final else previous.phase  # the edit has yet to be acted on
        return previous.model_copy(update={"phase": phase, "reason": reason, "message": message})

    def _announce(self, resource: Object, milestone: Milestone, now: datetime) -> None:
        meta, stamp = resource["metadata"], f"{now:%Y-%m-%dT%H:%M:%SZ}"
        log.info("%s: %s", milestone.reason, milestone.message, extra=_subject(resource))
        event = {
            "metadata": {"name": f"mocnn.{uuid.uuid4().hex}"},
            "involvedObject": {"apiVersion": resource["apiVersion"], "kind": resource["kind"]}
            | {field: meta[field] for field in ("namespace", "name", "uid")},
            "source": {"component": "mocnn"},
            "firstTimestamp": stamp,
            "lastTimestamp": stamp,
            **milestone._replace(message=milestone.message[:1024])._asdict(),
        }
        with suppress(ApiError):  # Events are a courtesy
            self._cluster.create("events", meta["namespace"], event)


def _delay(kind: Kind, status: Status, previous: Status) -> float | None:
    if status.phase.is_final:
        return None
    if (seconds := kind.next_pass(status, previous)) is not None:
        return seconds
    return RETRY_SECONDS if status.waiting or status.reason else _RESYNC_SECONDS


def _subject(resource: Object) -> dict[str, str]:
    meta = resource["metadata"]
    return {"kind": resource["kind"], "namespace": meta["namespace"], "resource": meta["name"]}
