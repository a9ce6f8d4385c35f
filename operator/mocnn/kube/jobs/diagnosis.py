"""Reads from a Job and its pod how a task stands, and why."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from mocnn.api.status import Cause
from mocnn.engine.runner import AttemptStatus, crash, interruption
from mocnn.kube.client import Object
from mocnn.kube.jobs.manifest import CONTAINER, GPU
from mocnn.tasks.base import EXIT_INTERRUPTED

LatestEvent = Callable[[Object], Object]
"""Looks up an object's latest Event, which is the only place where some causes show."""

_SETTLING = timedelta(seconds=30)
_IMAGE_TROUBLE = {"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError"}


def diagnose(job: Object, pod: Object | None, latest_event: LatestEvent) -> AttemptStatus:
    state = container_state(pod) if pod else {}
    # The container, and not the Job, says when the work is over: a sidecar may never exit.
    if pod and (end := state.get("terminated")) and (end["exitCode"] == 0 or not _was_interrupted(pod, end)):
        return AttemptStatus(
            stage="ended",
            cause=_exit_cause(end),
            started=_time(end, "startedAt"),
            ended=_time(end, "finishedAt"),
            gpus=_gpus(pod),
        )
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
    return AttemptStatus(stage="waiting", cause=_waiting_cause(job, pod, state, latest_event))


def container_state(pod: Object) -> Object:
    statuses = pod.get("status", {}).get("containerStatuses", ())
    return next((status["state"] for status in statuses if status["name"] == CONTAINER), {})


def is_overdue(pod: Object) -> bool:
    """Deleted, and still there well after its grace period."""
    return _long_ago(pod["metadata"], "deletionTimestamp")


def _long_ago(subject: Object, field: str) -> bool:
    moment = _time(subject, field)
    return moment is not None and datetime.now(UTC) - moment > _SETTLING


def _was_interrupted(pod: Object, end: Object) -> bool:
    deleted = "deletionTimestamp" in pod["metadata"]
    return end["exitCode"] == EXIT_INTERRUPTED or deleted or _condition(pod, "DisruptionTarget") is not None


def _exit_cause(end: Object) -> Cause | None:
    if end.get("reason") == "OOMKilled":
        advice = "Raise trainer.resources.limits.memory, lower the batch size, or set space.maxFlops."
        return Cause(reason="OutOfMemory", message=f"The trainer went over its memory limit. {advice}")
    return crash(end["exitCode"], end.get("message", "")) if end["exitCode"] else None


def _waiting_cause(job: Object, pod: Object | None, state: Object, latest_event: LatestEvent) -> Cause | None:
    if job["spec"].get("suspend"):
        return Cause(reason="Queued", message="The Job is suspended, as by Kueue until it is admitted.")
    if pod is None or "terminated" in state:
        if (event := latest_event(job)).get("reason") == "FailedCreate":
            refusal = event["message"]
            return Cause(reason="QuotaExceeded" if "quota" in refusal else "PodRefused", message=refusal)
        return interruption(state["terminated"].get("message", "")) if pod else None
    if unscheduled := _condition(pod, "PodScheduled", "False"):
        return _scheduling_cause(unscheduled)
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


def _scheduling_cause(condition: Object) -> Cause:
    message = condition.get("message", "")
    if condition.get("reason") == "SchedulingGated":
        return Cause(reason="Queued", message=message)
    if f"Insufficient {GPU}" in message:
        return Cause(reason="WaitingForGpu", message=f"{message} If the cluster has no GPUs, set trainer.gpus to 0.")
    return Cause(
        reason="VolumeUnavailable" if "persistentvolumeclaim" in message.lower() else "Unschedulable", message=message
    )


def _condition(subject: Object, kind: str, status: str = "True") -> Object | None:
    conditions = subject.get("status", {}).get("conditions", ())
    return next((each for each in conditions if (each["type"], each["status"]) == (kind, status)), None)


def _gpus(pod: Object) -> int:
    return sum(int(each.get("resources", {}).get("limits", {}).get(GPU, 0)) for each in pod["spec"]["containers"])


def _time(state: Object, field: str) -> datetime | None:
    """A container that never started reports no time, or the year 1970."""
    moment = state.get(field)
    return datetime.fromisoformat(moment) if moment and not moment.startswith("1970") else None
