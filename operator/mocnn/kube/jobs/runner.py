"""Runs each task as a Job."""

from datetime import UTC, datetime, timedelta
from http import HTTPStatus

from mocnn.api.errors import BlockedError
from mocnn.api.resource import Resource
from mocnn.engine import AttemptStatus
from mocnn.kube.client import ApiError, Cluster, Object
from mocnn.kube.jobs.diagnosis import container_state, diagnose, is_overdue
from mocnn.kube.jobs.manifest import TASK_LABEL, UID_LABEL, TrainerImage, build_job, job_name
from mocnn.tasks.base import Attempt

_USUAL_START = timedelta(seconds=5)
_EVENT_LOOKUPS = 2


class JobRunner:
    """Lives for one pass."""

    def __init__(self, cluster: Cluster, resource: Resource, image: TrainerImage) -> None:
        self._cluster, self._resource, self._image = cluster, resource, image
        self._namespace = resource.metadata.namespace
        self._lookups_left = _EVENT_LOOKUPS

    def observe(self) -> dict[str, AttemptStatus]:
        jobs, pods = self._newest("jobs"), self._newest("pods")
        # A pod without a Job is winding down, and still holds its GPU.
        leftovers = {
            name: AttemptStatus(stage="running")
            for name, pod in pods.items()
            if "running" in container_state(pod) and not is_overdue(pod)
        }
        return leftovers | {name: diagnose(job, pods.get(name), self._latest_event) for name, job in jobs.items()}

    def start(self, attempt: Attempt) -> None:
        try:
            self._cluster.create("jobs", self._namespace, build_job(self._resource, attempt, self._image))
        except ApiError as error:
            if error.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN, HTTPStatus.UNPROCESSABLE_ENTITY):
                raise BlockedError(
                    "QuotaExceeded" if "quota" in error.message else "JobRefused", error.message
                ) from None
            raise

    def stop(self, name: str) -> None:
        self._cluster.delete("jobs", self._namespace, job_name(self._resource, name))

    def find(self, kind: str, name: str) -> str | None:
        resource = self._cluster.get_resource(kind, self._namespace, name)
        return resource["metadata"]["uid"] if resource else None

    def _newest(self, kind: str) -> dict[str, Object]:
        """By task name."""
        found = self._cluster.find(
            kind, self._namespace, labelSelector=f"{UID_LABEL}={self._resource.metadata.uid},{TASK_LABEL}"
        )
        found.sort(key=lambda each: each["metadata"]["creationTimestamp"])
        return {each["metadata"]["labels"][TASK_LABEL]: each for each in found}

    def _latest_event(self, subject: Object) -> Object:
        meta = subject["metadata"]
        age = datetime.now(UTC) - datetime.fromisoformat(meta["creationTimestamp"])
        if age < _USUAL_START or not self._lookups_left:
            return {}
        self._lookups_left -= 1
        events = self._cluster.find("events", self._namespace, fieldSelector=f"involvedObject.uid={meta['uid']}")
        return max(events, key=lambda event: event.get("lastTimestamp") or "", default={})
