"""Our own resources, as the watch last showed them."""

import threading

from mocnn.api.status import Phase
from mocnn.kube.client import Object
from mocnn.kube.controller.workers import Key


class ResourceCache:
    """Keeps the newest version of each resource, whether a watch brought it or our own write."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._newest: dict[Key, Object] = {}

    def note(self, key: Key, resource: Object) -> None:
        meta = {name: value for name, value in resource["metadata"].items() if name != "managedFields"}
        with self._lock:
            known = self._newest.get(key)
            if not known or known["metadata"]["uid"] != meta["uid"] or _version(known) <= _version(resource):
                self._newest[key] = (resource if _needs_passes(resource) else {}) | {"metadata": meta}

    def note_write(self, key: Key, resource: Object) -> None:
        """The watch may take longer to show it than the next pass takes to begin."""
        if self.uid(*key) == resource["metadata"]["uid"]:
            self.note(key, resource)

    def forget(self, key: Key, uid: str) -> None:
        with self._lock:
            if self.uid(*key) == uid:
                del self._newest[key]

    def active(self, key: Key) -> Object | None:
        """Returns None if it is gone, or has ended and has not been edited since."""
        resource = self._newest.get(key, {})
        return resource if "spec" in resource else None

    def uid(self, kind: str, namespace: str, name: str) -> str | None:
        resource = self._newest.get((kind, namespace, name))
        return resource["metadata"]["uid"] if resource else None

    def keys_in(self, namespace: str) -> list[Key]:
        with self._lock:
            return [key for key, resource in self._newest.items() if key[1] == namespace and "spec" in resource]


def _needs_passes(resource: Object) -> bool:
    meta, status = resource["metadata"], resource.get("status", {})
    if "deletionTimestamp" in meta:
        return False  # its Jobs go with it, by their owner reference
    lacks_conditions = all(each["type"] != "Ready" for each in status.get("conditions", ()))  # as before 0.3.0
    return not has_ended(resource) or lacks_conditions


def has_ended(resource: Object) -> bool:
    """An edit since its end takes that back."""
    meta, status = resource["metadata"], resource.get("status", {})
    return Phase(status.get("phase", Phase.PENDING)).is_final and status.get("observedGeneration") == meta["generation"]


def _version(resource: Object) -> int:
    return int(resource["metadata"]["resourceVersion"])
