"""Tells of a resource's milestones, in the log and as Events."""

import logging
import uuid
from contextlib import suppress
from datetime import datetime

from mocnn.engine.kind import Milestone
from mocnn.kube.client import ApiError, Cluster, Object

log = logging.getLogger(__name__)

_MAX_MESSAGE = 1024


def announce(cluster: Cluster, resource: Object, milestone: Milestone, now: datetime) -> None:
    meta, stamp = resource["metadata"], f"{now:%Y-%m-%dT%H:%M:%SZ}"
    log.info("%s: %s", milestone.reason, milestone.message, extra=subject_of(resource))
    event = {
        "metadata": {"name": f"mocnn.{uuid.uuid4().hex}"},
        "involvedObject": {"apiVersion": resource["apiVersion"], "kind": resource["kind"]}
        | {field: meta[field] for field in ("namespace", "name", "uid")},
        "source": {"component": "mocnn"},
        "firstTimestamp": stamp,
        "lastTimestamp": stamp,
        **milestone._replace(message=milestone.message[:_MAX_MESSAGE])._asdict(),
    }
    with suppress(ApiError):  # Events are a courtesy
        cluster.create("events", meta["namespace"], event)


def subject_of(resource: Object) -> dict[str, str]:
    """The fields by which a log line names it."""
    meta = resource["metadata"]
    return {"kind": resource["kind"], "namespace": meta["namespace"], "resource": meta["name"]}
