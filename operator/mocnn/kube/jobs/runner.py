"""Runs each attempt as a Job."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from http import HTTPStatus

from mocnn.api.errors import BlockedError
from mocnn.api.resource import Resource
from mocnn.engine import AttemptStatus
from mocnn.kube.client import ApiError, Cluster, Object
from mocnn.kube.identity import give_identity
from mocnn.kube.jobs.diagnosis import container_state, diagnose, is_finished, is_overdue, is_queued
from mocnn.kube.jobs.manifest import TASK_LABEL, UID_LABEL, TrainerImage, build_job, job_name
from mocnn.kube.jobs.scratch import scratch_request
from mocnn.kube.jobs.watched import Watched
from mocnn.store import S3Store
from mocnn.tasks.base import Attempt

_USUAL_START = timedelta(seconds=5)
_EVENT_LOOKUPS = 2
_REFUSED = (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN, HTTPStatus.UNPROCESSABLE_ENTITY)


@dataclass
class JobRunner:
    """The runner of one resource, for one pass."""

    cluster: Cluster
    watched: Watched
    image: TrainerImage
    resource: Resource
    store: S3Store
    uid_of: Callable[[str, str, str], str | None]
    """It takes a resource's kind, namespace and name."""
    _lookups_left: int = _EVENT_LOOKUPS

    def observe(self) -> dict[str, AttemptStatus]:
        return self._statuses

    def start(self, attempt: Attempt) -> None:
        meta = self.resource.metadata
        try:
            self.cluster.create("jobs", meta.namespace, self._job(attempt))
        except ApiError as error:
            if error.status in _REFUSED:
                reason = "QuotaExceeded" if "quota" in error.message else "JobRefused"
                raise BlockedError(reason, error.message) from None
            raise
        # The next pass may be the last, and can stop only the Jobs that it sees.
        self.watched.jobs.await_object(meta.namespace, meta.uid, job_name(self.resource, attempt.name))

    def stop(self, name: str) -> None:
        self.cluster.delete("jobs", self.resource.metadata.namespace, job_name(self.resource, name))

    def find(self, kind: str, name: str) -> str | None:
        return self.uid_of(kind, self.resource.metadata.namespace, name)

    def _job(self, attempt: Attempt) -> Object:
        if scratch := scratch_request(attempt.task, self.store):
            # Kueue admits no Job that asks for what its ClusterQueue lacks, and may claim one that names no queue.
            job = self._build(attempt, None)
            if is_queued(self.cluster.create("jobs", self.resource.metadata.namespace, job, dry_run=True) or job):
                return job
        return self._build(attempt, scratch)

    def _build(self, attempt: Attempt, scratch: str | None) -> Object:
        job = build_job(self.resource, attempt, self.image, scratch)
        if self.store.settings.role:
            give_identity(job)
        return job

    @cached_property
    def _statuses(self) -> dict[str, AttemptStatus]:
        meta = self.resource.metadata
        jobs = {_attempt_name(job): job for job in self.watched.jobs.find(meta.namespace, meta.uid)}
        pods = _by_attempt(self.watched.pods.find(meta.namespace, meta.uid))
        if any(is_finished(job) and not _have_ended(pods[name]) for name, job in jobs.items()):
            # The watch of Jobs is ahead of that of pods, and only a pod says why its Job failed.
            selector = f"{UID_LABEL}={meta.uid},{TASK_LABEL}"
            pods = _by_attempt(self.cluster.find("pods", meta.namespace, labelSelector=selector))
        # A pod without a Job is winding down, and still holds its GPU.
        leftovers = {
            name: AttemptStatus(stage="running")
            for name, own in pods.items()
            if any("running" in container_state(pod) and not is_overdue(pod) for pod in own)
        }
        return leftovers | {
            name: diagnose(job, pods[name], self._refusal(job), self._latest_event) for name, job in jobs.items()
        }

    def _refusal(self, job: Object) -> Object:
        return _latest(self.watched.refusals.find(job["metadata"]["namespace"], job["metadata"]["uid"]))

    def _latest_event(self, pod: Object) -> Object:
        meta = pod["metadata"]
        age = datetime.now(UTC) - datetime.fromisoformat(meta["creationTimestamp"])
        if age < _USUAL_START or not self._lookups_left:
            return {}
        self._lookups_left -= 1
        selector = f"involvedObject.uid={meta['uid']}"
        return _latest(self.cluster.find("events", meta["namespace"], fieldSelector=selector))


def _attempt_name(subject: Object) -> str:
    name: str = subject["metadata"]["labels"][TASK_LABEL]
    return name


def _by_attempt(pods: list[Object]) -> defaultdict[str, list[Object]]:
    """The oldest comes first."""
    grouped = defaultdict(list)
    for pod in sorted(pods, key=lambda each: each["metadata"]["creationTimestamp"]):
        grouped[_attempt_name(pod)].append(pod)
    return grouped


def _have_ended(pods: list[Object]) -> bool:
    """Returns False for no pods, as the watch may not have shown them yet."""
    return bool(pods) and all(pod["status"].get("phase") in ("Succeeded", "Failed") for pod in pods)


def _latest(events: list[Object]) -> Object:
    return max(events, key=lambda event: event.get("lastTimestamp") or "", default={})
