"""The kopf wiring. Its handlers only wake our own workers.

kopf's timers, daemons and change handlers would add a finalizer, which blocks deleting a search, and its namespace,
once the operator is gone.
"""

import gc
import ssl
from collections.abc import Sequence
from typing import Any

import kopf
from prometheus_client import REGISTRY

from mocnn.api import GROUP, VERSION
from mocnn.engine.kind import KINDS
from mocnn.kube.controller.lease import Lease
from mocnn.kube.controller.monitoring import StatusMetrics, serve
from mocnn.kube.controller.resources import ResourceCache
from mocnn.kube.controller.sync import RETRY_SECONDS, Controller
from mocnn.kube.controller.workers import Workers
from mocnn.store.tls import lenient

_STALLED_SECONDS = 600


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
    controller.watch(namespaces, workers, on_deletion=lambda key: metrics.update(key, None))
    kopf.run(
        registry=_handlers(controller.resources, workers, metrics),
        settings=_settings(),
        standalone=True,
        clusterwide=not namespaces,
        namespaces=namespaces,
    )
    if workers.halt(timeout=10):
        lease.release()


def _handlers(resources: ResourceCache, workers: Workers, metrics: StatusMetrics) -> kopf.OperatorRegistry:
    registry = kopf.OperatorRegistry()
    kopf.on.login(registry=registry)(_login)

    async def resource_changed(event: Any, resource: kopf.Resource, **_: Any) -> None:
        meta, status = event["object"]["metadata"], event["object"].get("status", {})
        key = (str(resource.kind), meta["namespace"], meta["name"])
        if event["type"] == "DELETED":
            resources.forget(key, meta["uid"])
            metrics.update(key, None)
        else:
            resources.note(key, event["object"])
            metrics.update(key, status)
        if event["type"] != "MODIFIED" or status.get("observedGeneration") != meta["generation"]:  # not our own write
            workers.wake(*key)

    for each in KINDS.values():
        kopf.on.event(GROUP, VERSION, each.resource.plural, registry=registry)(resource_changed)
    return registry


class _Connection(kopf.ConnectionInfo):
    def as_ssl_context(self) -> ssl.SSLContext:
        return lenient(super().as_ssl_context())


def _login(**arguments: Any) -> _Connection | None:
    found = kopf.login_via_client(**arguments)
    return _Connection(**vars(found)) if found else None


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True
    # Without timeouts, a watch can freeze in silence.
    settings.watching.server_timeout = 240
    settings.watching.client_timeout = 270
    settings.watching.connect_timeout = 10
    return settings
