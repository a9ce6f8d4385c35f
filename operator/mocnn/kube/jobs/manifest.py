"""Builds the Job for a task."""

from dataclasses import dataclass

from mocnn.api.base import digest
from mocnn.api.dataset import DatasetSpec
from mocnn.api.resource import Resource
from mocnn.api.trainer import DEFAULT_GPU, Trainer
from mocnn.engine.kind import KINDS
from mocnn.kube.client import STORAGE_SECRET, Object
from mocnn.tasks.base import EXIT_INTERRUPTED, SOURCE_ENV_PREFIX, SOURCE_MOUNT, Attempt

CONTAINER = "trainer"
GPU_ANNOTATION = "mocnn.io/gpu-resource"
UID_LABEL = "mocnn.io/owner-uid"
TASK_LABEL = "mocnn.io/task"

_MAX_NAME = 63
_REQUESTS: Object = {"cpu": "1", "memory": "4Gi"}
_LIMITS: Object = {"memory": "16Gi"}


@dataclass(frozen=True)
class TrainerImage:
    """The chart's defaults."""

    name: str
    pull_policy: str
    pull_secrets: list[str]


def owner_mark(kind: str) -> str:
    """As a label, it holds the resource's name cut to fit. As an annotation, the whole name."""
    return f"mocnn.io/{KINDS[kind].noun}"


def job_name(resource: Resource, task_name: str) -> str:
    suffix = f"-{digest(resource.metadata.uid)[:6]}-{task_name}"
    return _cut(resource.metadata.name.replace(".", "-"), _MAX_NAME - len(suffix)) + suffix


def build_job(resource: Resource, attempt: Attempt, image: TrainerImage, scratch: str | None = None) -> Object:
    """`scratch` is the ephemeral-storage to request, unless the spec names that resource itself."""
    meta, trainer = resource.metadata, attempt.task.pod(resource.spec)
    trainer = trainer if attempt.task.holds_gpu else trainer.without_gpu()
    mark = owner_mark(resource.kind)
    marks = {
        "labels": trainer.labels | {mark: _cut(meta.name, _MAX_NAME), UID_LABEL: meta.uid, TASK_LABEL: attempt.name},
        "annotations": trainer.annotations | {mark: meta.name, GPU_ANNOTATION: trainer.gpu_name},
    }
    owner = {
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        "name": meta.name,
        "uid": meta.uid,
        "controller": True,
    }
    interrupted = {"containerName": CONTAINER, "operator": "In", "values": [EXIT_INTERRUPTED]}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": job_name(resource, attempt.name), "ownerReferences": [owner], **marks},
        "spec": {
            # The Job replaces interrupted pods. Real failures are the engine's to count and retry.
            "backoffLimit": 0,
            "podFailurePolicy": {
                "rules": [
                    {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]},
                    {"action": "Ignore", "onExitCodes": interrupted},
                ]
            },
            "template": {"metadata": marks, "spec": _pod(attempt, trainer, image, scratch)},
        },
    }


def _pod(attempt: Attempt, trainer: Trainer, image: TrainerImage, scratch: str | None) -> Object:
    given = trainer.plain()
    placement = ("nodeSelector", "affinity", "priorityClassName", "runtimeClassName", "serviceAccountName")
    container = _container(attempt, trainer, image, _resources(trainer, scratch))
    pod = {name: given[name] for name in placement if name in given} | {
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 60,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "tolerations": given["tolerations"] + _gpu_tolerations(trainer),
        "imagePullSecrets": given["imagePullSecrets"] + [{"name": name} for name in image.pull_secrets],
        "volumes": [{"name": "scratch", "emptyDir": {}}],
        "containers": [container],
    }
    if source := attempt.task.source():
        _attach_source(source, pod, container)
    return pod


def _gpu_tolerations(trainer: Trainer) -> list[Object]:
    """A node that offers slices of its GPUs is tainted by the name of a whole one."""
    taints = dict.fromkeys([trainer.gpu_name, f"{trainer.gpu_name.partition('/')[0]}/gpu"])
    return [{"key": taint, "operator": "Exists"} for taint in taints if trainer.gpus]


def _container(attempt: Attempt, trainer: Trainer, image: TrainerImage, resources: Object) -> Object:
    # torch would size its thread pool by the node. The downward API rounds up to whole cores.
    cores = {"resourceFieldRef": {"resource": "limits.cpu" if "cpu" in resources["limits"] else "requests.cpu"}}
    env = {"OMP_NUM_THREADS": {"name": "OMP_NUM_THREADS", "valueFrom": cores}}
    env |= {variable.name: variable.plain() for variable in trainer.env}
    return {
        "name": CONTAINER,
        "image": trainer.image or image.name,
        "imagePullPolicy": image.pull_policy,
        "args": [attempt.key, "--device", "cuda:0" if trainer.uses_gpu else "cpu"],
        "env": list(env.values()),
        "envFrom": [{"secretRef": {"name": STORAGE_SECRET}}],
        "resources": resources,
        "volumeMounts": [{"name": "scratch", "mountPath": "/tmp"}],
        "terminationMessagePolicy": "FallbackToLogsOnError",  # the log's tail, with no right to read logs
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }


def _resources(trainer: Trainer, scratch: str | None) -> Object:
    named = trainer.resources.requests.keys() | trainer.resources.limits.keys()

    def merged(defaults: Object, given: Object) -> Object:
        values = {name: value for name, value in defaults.items() if name not in named} | given
        gpus = {trainer.gpu_name: trainer.gpus} if trainer.gpus else {}
        return {name: value for name, value in values.items() if name not in (DEFAULT_GPU, trainer.gpu_name)} | gpus

    return {
        "requests": merged(_REQUESTS | ({"ephemeral-storage": scratch} if scratch else {}), trainer.resources.requests),
        "limits": merged(_LIMITS, trainer.resources.limits),
    }


def _attach_source(dataset: DatasetSpec, pod: Object, container: Object) -> None:
    if dataset.secret_name:
        container["envFrom"].append({"prefix": SOURCE_ENV_PREFIX, "secretRef": {"name": dataset.secret_name}})
    if dataset.source.startswith("pvc://"):
        claim = dataset.source.removeprefix("pvc://").partition("/")[0]
        pod["volumes"].append({"name": "source", "persistentVolumeClaim": {"claimName": claim, "readOnly": True}})
        container["volumeMounts"].append({"name": "source", "mountPath": SOURCE_MOUNT, "readOnly": True})


def _cut(name: str, length: int) -> str:
    return name[:length].rstrip("-.")
