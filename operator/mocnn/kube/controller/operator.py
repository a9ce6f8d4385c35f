"""The kopf wiring. Its handlers only wake our own workers.

kopf's timers, daemons and change handlers would add a finalizer, which blocks deleting a search, and its namespace,
once the operator is gone.
"""

import gc
from collections.abc import Sequence
from typing import Any

import kopf
from prometheus_client import REGISTRY

from mocnn.api import GROUP, VERSION
from mocnn.kube.controller.lease import Lease
from mocnn.kube.controller.monitoring import StatusMetrics, serve
from mocnn.kube.controller.sync import RETRY_SECONDS, Controller
from mocnn.kube.controller.workers import Workers
from mocnn.kube.jobs.diagnosis import container_state
from mocnn.kube.jobs.manifest import UID_LABEL, owner_mark
from mocnn.registry import KINDS

_STALLED_SECONDS = 600
_SETTLING_SECONDS = 2  # a new Job and its pod change several times, and one pass can take in them all
_CHILDREN = (("batch", "v1", "jobs"), ("", "v1", "pods"))


def operate(controller: Controller, lease: Lease, namespaces: Sequence[str], address: tuple[str, int]) -> None:
    def sync(kind: str, namespace: str, name: str) -> float | None:
        lease.check()  # a process that was frozen must not act on waking
        return controller.sync(kind, namespace, name)

    workers, metrics = Workers(sync, retry_seconds=RETRY_SECONDS), StatusMetrics()
    REGISTRY.register(metrics)
    serve(address, lambda: workers.longest_pass() < _STALLED_SECONDS)
    # A pass makes thousands of objects and no cycles, and collecting at Python's own pace took a third of its time.
    gc.freeze()
    gc.set_threshold(50_000)
    lease.acquire()
    kopf.run(
        registry=_handlers(workers, metrics),
        settings=_settings(),
        standalone=True,
        clusterwide=not namespaces,
        namespaces=namespaces,
    )
    if workers.halt(timeout=10):
        lease.release()


def _handlers(workers: Workers, metrics: StatusMetrics) -> kopf.OperatorRegistry:
    registry = kopf.OperatorRegistry()
    kopf.on.login(registry=registry)(kopf.login_via_client)

    async def resource_changed(event: Any, resource: kopf.Resource, **_: Any) -> None:
        meta, status = event["object"]["metadata"], event["object"].get("status", {})
        key = (str(resource.kind), meta["namespace"], meta["name"])
        metrics.update(key, None if event["type"] == "DELETED" else status)
        if event["type"] != "MODIFIED" or status.get("observedGeneration") != meta["generation"]:  # not our own write
            workers.wake(*key)

    async def child_changed(event: Any, **_: Any) -> None:
        meta = event["object"]["metadata"]
        for kind in KINDS:
            if name := meta.get("annotations", {}).get(owner_mark(kind)):
                workers.wake(kind, meta["namespace"], name, within=0 if _frees_a_slot(event) else _SETTLING_SECONDS)

    for each in KINDS.values():
        kopf.on.event(GROUP, VERSION, each.resource.plural, registry=registry)(resource_changed)
    for child in _CHILDREN:
        kopf.on.event(*child, registry=registry)(child_changed)
    return registry


def _frees_a_slot(event: Any) -> bool:
    pod = event["object"]
    return "terminated" in container_state(pod) and "deletionTimestamp" not in pod["metadata"]


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True
    # Without timeouts, a watch can freeze in silence.
    settings.watching.server_timeout = 240
    settings.watching.client_timeout = 270
    settings.watching.connect_timeout = 10
    for child in _CHILDREN:
        settings.watching.label_selectors[child] = UID_LABEL
    return settings
