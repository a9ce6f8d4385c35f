"""The Jobs, pods and Events of all attempts, as the watches show them."""

from collections import Counter
from collections.abc import Callable, Sequence

from mocnn.kube.client import Cluster, Object
from mocnn.kube.jobs.diagnosis import is_finished
from mocnn.kube.jobs.manifest import TASK_LABEL, UID_LABEL
from mocnn.kube.mirror import Mirror


class Watched:
    """Jobs and pods are grouped by their resource's UID, and refusals to create a pod by their Job's."""

    def __init__(self, cluster: Cluster) -> None:
        ours = {"labelSelector": f"{UID_LABEL},{TASK_LABEL}"}
        refused = {"fieldSelector": "involvedObject.kind=Job,reason=FailedCreate"}
        self.jobs = Mirror(cluster, "jobs", ours, group=_owner, trim=_trim_job)
        self.pods = Mirror(cluster, "pods", ours, group=_owner, trim=_trim_pod)
        self.refusals = Mirror(cluster, "events", refused, group=lambda event: event["involvedObject"].get("uid", ""))

    def start(self, namespaces: Sequence[str], on_change: Callable[[Object], None]) -> None:
        self.jobs.start(namespaces, on_change)
        self.pods.start(namespaces, on_change)
        self.refusals.start(namespaces)

    def unfinished_jobs(self, namespace: str) -> Counter[str]:
        """Counts them by their resource's UID."""
        return Counter(_owner(job) for job in self.jobs.everything(namespace) if not is_finished(job))


def _owner(subject: Object) -> str:
    uid: str = subject["metadata"]["labels"][UID_LABEL]
    return uid


def _trim_job(job: Object) -> Object:
    return job | {"spec": {"suspend": job["spec"].get("suspend")}}


def _trim_pod(pod: Object) -> Object:
    containers = [{"resources": each.get("resources", {})} for each in pod["spec"]["containers"]]
    return pod | {"spec": {"containers": containers}}
