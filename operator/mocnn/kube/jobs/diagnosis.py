"""Reads from a Job and its pod how a task stands, and why."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from mocnn.api.status import Cause
from mocnn.api.trainer import DEFAULT_GPU
from mocnn.engine.runner import AttemptStatus, Interruption, crash, interruption
from mocnn.kube.client import Object
from mocnn.kube.jobs.manifest import CONTAINER, GPU_ANNOTATION
from mocnn.tasks.base import EXIT_INTERRUPTED

LatestEvent = Callable[[Object], Object]
"""Looks up a pod's latest Event, which is the only place where some causes show."""

_KUEUE_LABEL = "kueue.x-k8s.io/queue-name"
_EXIT_KILLED = 137
_SETTLING = timedelta(seconds=30)
_IMAGE_TROUBLE = {"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError"}


def diagnose(job: Object, pods: Sequence[Object], refusal: Object, latest_event: LatestEvent) -> AttemptStatus:
    """`pods` are the Job's, oldest first. `refusal` is its latest FailedCreate Event, if it has one."""
    # The Job would replace such a pod, as its trainer stops just as it does for any other eviction.
    if evicted := next(filter(_went_over_its_scratch_limit, pods), None):
        advice = "Raise trainer.resources.limits.ephemeral-storage, or the namespace's LimitRange."
        message = f"{evicted['status']['message'].strip()} {advice}"
        return _ended(evicted, Cause(reason="OutOfScratch", message=message))
    status = _status(job, pods[-1] if pods else None, refusal, latest_event)
    return replace(status, interruption=next(filter(None, map(_interruption, reversed(pods))), None))


def is_finished(job: Object) -> bool:
    return bool(_condition(job, "Failed") or _condition(job, "Complete"))


def is_queued(job: Object) -> bool:
    """Whether a queue, such as Kueue, decides when it runs."""
    return bool(job["spec"].get("suspend")) or _KUEUE_LABEL in job["metadata"]["labels"]


def _status(job: Object, pod: Object | None, refusal: Object, latest_event: LatestEvent) -> AttemptStatus:
    state = container_state(pod) if pod else {}
    # The container, and not the Job, says when the work is over: a sidecar may never exit.
    if pod and (end := state.get("terminated")) and not _was_interrupted(pod, end):
        if _may_be_under_eviction(pod, end):
            return AttemptStatus(stage="running", started=_time(end, "startedAt"), gpus=_gpus(pod))
        return _ended(pod, _exit_cause(end))
    if failed := _condition(job, "Failed"):
        detail = (pod or {}).get("status", {}).get("message") or failed.get("message", "")
        return AttemptStatus(stage="ended", cause=Cause(reason="PodLost", message=f"Its pod was lost. {detail}"))
    if _condition(job, "Complete"):
        return AttemptStatus(stage="ended")
    # The Job replaces a pod only once it has ended, which a dead node or a lingering sidecar prevents.
    if pod and (
        is_overdue(pod)
        or (pod["status"].get("phase") == "Running" and _long_ago(state.get("terminated", {}), "finishedAt"))
    ):
        return AttemptStatus(stage="lost")
    if pod and "running" in state:
        return AttemptStatus(stage="running", started=_time(state["running"], "startedAt"), gpus=_gpus(pod))
    return AttemptStatus(stage="waiting", cause=_waiting_cause(job, pod, refusal, latest_event))


def container_state(pod: Object) -> Object:
    statuses = pod.get("status", {}).get("containerStatuses", ())
    return next((status["state"] for status in statuses if status["name"] == CONTAINER), {})


def is_overdue(pod: Object) -> bool:
    """It was deleted, and is still there well after its grace period."""
    return _long_ago(pod["metadata"], "deletionTimestamp")


def _long_ago(subject: Object, field: str) -> bool:
    moment = _time(subject, field)
    return moment is not None and datetime.now(UTC) - moment > _SETTLING


def _ended(pod: Object, cause: Cause | None) -> AttemptStatus:
    end = container_state(pod).get("terminated", {})
    return AttemptStatus(
        stage="ended", cause=cause, started=_time(end, "startedAt"), ended=_time(end, "finishedAt"), gpus=_gpus(pod)
    )


def _went_over_its_scratch_limit(pod: Object) -> bool:
    """An eviction for the node's sake, and not for the pod's own limit, is marked as a disruption."""
    status = pod["status"]
    over_a_limit = status.get("reason") == "Evicted" and "limit" in status.get("message", "")
    return over_a_limit and not _condition(pod, "DisruptionTarget")


def _may_be_under_eviction(pod: Object, end: Object) -> bool:
    """The kubelet can report that it killed a container before it reports why."""
    killed = end["exitCode"] == _EXIT_KILLED and end.get("reason") != "OOMKilled"
    return killed and pod["status"].get("phase") == "Running" and not _long_ago(end, "finishedAt")


def _was_interrupted(pod: Object, end: Object) -> bool:
    if end["exitCode"] == 0:
        return False
    deleted = "deletionTimestamp" in pod["metadata"]
    return end["exitCode"] == EXIT_INTERRUPTED or deleted or _condition(pod, "DisruptionTarget") is not None


def _interruption(pod: Object) -> Interruption | None:
    end = container_state(pod).get("terminated")
    if not end or not _was_interrupted(pod, end) or not (started := _time(end, "startedAt")):
        return None
    if disruption := _condition(pod, "DisruptionTarget"):
        return Interruption(started, Cause(reason="Interrupted", message=disruption.get("message", "")))
    return Interruption(started, interruption(end.get("message", "")))


def _exit_cause(end: Object) -> Cause | None:
    if end.get("reason") == "OOMKilled":
        advice = "Raise trainer.resources.limits.memory, lower the batch size, or set space.maxFlops."
        return Cause(reason="OutOfMemory", message=f"The trainer went over its memory limit. {advice}")
    return crash(end["exitCode"], end.get("message", "")) if end["exitCode"] else None


def _waiting_cause(job: Object, pod: Object | None, refusal: Object, latest_event: LatestEvent) -> Cause | None:
    if job["spec"].get("suspend"):
        return _queued(job)
    state = container_state(pod) if pod else {}
    if pod is None or "terminated" in state:
        refused = _time(refusal, "lastTimestamp")
        created = _time(pod["metadata"], "creationTimestamp") if pod else None
        if refusal and not (refused and created and refused < created):
            message = refusal["message"]
            return Cause(reason="QuotaExceeded" if "quota" in message else "PodRefused", message=message)
        return interruption(state["terminated"].get("message", "")) if pod else None
    if unscheduled := _condition(pod, "PodScheduled", "False"):
        return _scheduling_cause(unscheduled, _gpu_name(pod))
    waiting = state.get("waiting", {})
    if waiting.get("reason") in _IMAGE_TROUBLE:
        return Cause(reason="ImagePullFailed", message=waiting.get("message", ""))
    if trouble := waiting.get("message"):
        return Cause(reason="PodNotStarting", message=trouble)
    event = latest_event(pod)
    if event.get("reason") == "Pulling":
        return Cause(reason="PullingImage", message=event["message"])
    if event.get("type") == "Warning" and event.get("reason") != "FailedScheduling":
        return Cause(reason="PodNotStarting", message=event["message"])
    return None


def _queued(job: Object) -> Cause:
    meta = job["metadata"]
    kubectl = f"kubectl -n {meta['namespace']} describe"
    if queue := meta["labels"].get(_KUEUE_LABEL):
        workload = f"{kubectl} workloads -l kueue.x-k8s.io/job-uid={meta['uid']}"
        return Cause(reason="Queued", message=f"Kueue has yet to admit it to the queue {queue}. For why: `{workload}`")
    return Cause(
        reason="Queued", message=f"Its Job is suspended, as by a queue. For why: `{kubectl} job {meta['name']}`"
    )


def _scheduling_cause(condition: Object, gpu_name: str) -> Cause:
    message = condition.get("message", "")
    if condition.get("reason") == "SchedulingGated":
        return Cause(
            reason="Queued", message=f"{message.rstrip('.')}. The pod's spec.schedulingGates name who holds it."
        )
    if f"Insufficient {gpu_name}" in message:
        return Cause(reason="WaitingForGpu", message=f"{message} If the cluster has no GPUs, set trainer.gpus to 0.")
    return Cause(
        reason="VolumeUnavailable" if "persistentvolumeclaim" in message.lower() else "Unschedulable", message=message
    )


def _condition(subject: Object, kind: str, status: str = "True") -> Object | None:
    conditions = subject.get("status", {}).get("conditions", ())
    return next((each for each in conditions if (each["type"], each["status"]) == (kind, status)), None)


def _gpus(pod: Object) -> int:
    limits = (each.get("resources", {}).get("limits", {}) for each in pod["spec"]["containers"])
    return sum(int(each.get(_gpu_name(pod), 0)) for each in limits)


def _gpu_name(pod: Object) -> str:
    return str(pod["metadata"].get("annotations", {}).get(GPU_ANNOTATION, DEFAULT_GPU))


def _time(state: Object, field: str) -> datetime | None:
    """A container that never started reports no time, or the year 1970."""
    moment = state.get(field)
    return datetime.fromisoformat(moment) if moment and not moment.startswith("1970") else None
