"""Drives the test cluster as a user would: through kubectl, helm and mocnn."""

import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from mocnn.cli.cluster import connect
from mocnn.engine.stored import load_state
from tests.support.pictures import write_folder
from tests.support.specs import ROOT, federation, resource

RIG = Path(__file__).parent / "rig/cluster.sh"
RUN = Path("/tmp/mocnn-test")
CHART = ROOT / "charts/mocnn"
OPERATOR = "app.kubernetes.io/component=operator"
GPU_ON_CPU = {"gpus": 1, "device": "cpu"}  # the node's GPUs are only advertised


def run(*command, stdin=None, check=True):
    done = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, text=True, timeout=420)
    assert not check or done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done


def kubectl(*arguments, **options):
    return run("kubectl", *arguments, **options).stdout


def mocnn(*arguments, **options):
    return run(sys.executable, "-m", "mocnn", *arguments, **options).stdout


def helm(action, *arguments):
    run("helm", action, "mocnn", CHART, "--wait", "--wait-for-jobs", *arguments)


def apply(*objects, namespace="default"):
    for each in objects:
        kubectl("-n", namespace, "apply", "-f-", stdin=json.dumps(each))


def get(*arguments):
    found = json.loads(kubectl("get", *arguments, "-o", "json"))
    return found.get("items", found)


def until(check, seconds=180, what=""):
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"Timed out after {seconds} s. {what() if callable(what) else what}"
        time.sleep(0.5)
    return value


def restricted_namespace(name):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})


def host_volume(name, size, **spec):
    folder = RUN / "volumes" / name
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o777)
    spec |= {"capacity": {"storage": size}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": str(folder)}}
    apply({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec})
    return folder


def claim(name, files):
    write_folder(host_volume(name, "1Gi", storageClassName=name), files)
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": name, "resources": {"requests": {"storage": "1Gi"}}}
    apply({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec})


def signal_container(pod, signal):
    container = pod["status"]["containerStatuses"][0]["containerID"].removeprefix("containerd://")
    run(RIG, "ctr", "tasks", "kill", "--signal", signal, container)


def script(text):
    """Trainer settings that run a shell script in the trainer's place."""
    return {"image": "localhost/script:test", "env": [{"name": "SCRIPT", "value": text}]}


@contextmanager
def bucket(namespace="default"):
    with connect(None, namespace) as (_, _, store):
        yield store


@contextmanager
def mutating(group, kind, patch):
    """Changes our objects as they are created, as a mesh's or Kueue's webhook would."""
    api, meta = "admissionregistration.k8s.io/v1beta1", {"name": kind}
    rule = {"apiGroups": [group], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [kind]}
    spec = {
        "matchConstraints": {"resourceRules": [rule], "objectSelector": {"matchLabels": {"mutate": "me"}}},
        "reinvocationPolicy": "Never",
        "mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": patch}}],
    }
    apply(
        {"apiVersion": api, "kind": "MutatingAdmissionPolicy", "metadata": meta, "spec": spec},
        {"apiVersion": api, "kind": "MutatingAdmissionPolicyBinding", "metadata": meta, "spec": {"policyName": kind}},
    )
    try:
        yield {"labels": {"mutate": "me"}}
    finally:
        kubectl("delete", "mutatingadmissionpolicy,mutatingadmissionpolicybinding", kind)


class Search:
    kind, label, manifest = "archsearch", "mocnn.io/search", staticmethod(resource)

    def __init__(self, name, namespace="default"):
        self.name, self.namespace = name, namespace

    @classmethod
    def apply(cls, name, namespace="default", **changes):
        apply(cls.manifest(name, **changes), namespace=namespace)
        return cls(name, namespace)

    def resource(self):
        return get("-n", self.namespace, self.kind, self.name)

    def patch(self, **spec):
        kubectl("-n", self.namespace, "patch", self.kind, self.name, "--type=merge", "-p", json.dumps({"spec": spec}))

    def wait(self, holds, seconds=180):
        """For a status that has caught up with the spec, and that `holds`."""

        def check():
            current = self.resource()
            status = current.get("status", {})
            return status.get("observedGeneration") == current["metadata"]["generation"] and holds(status) and status

        return until(check, seconds, lambda: f"{self.resource().get('status')}\n{kubectl('get', 'jobs,pods', '-A')}")

    def ends(self, phase="Succeeded", seconds=240):
        status = self.wait(lambda status: status["phase"] in ("Succeeded", "Failed"), seconds)
        assert status["phase"] == phase, status
        return status

    def waits_for(self, reason):
        """The cause must show within 30 s, in a condition and in `kubectl get`."""
        status = self.wait(lambda status: status.get("reason") == reason, seconds=30)
        assert reason in [each["reason"] for each in status["conditions"] if each["type"] == "Progressing"]
        assert reason in kubectl("-n", self.namespace, "get", self.kind, self.name)
        return status["message"]

    def children(self, kind):
        return get("-n", self.namespace, kind, "-l", f"{self.label}={self.name[:63]}")

    def training_pod(self, saying="epoch 2", other_than=None):
        def check():
            for pod in self.children("pods"):
                name = pod["metadata"]["name"]
                running = pod["status"]["phase"] == "Running" and name != other_than
                if running and saying in kubectl("-n", self.namespace, "logs", name, "-c", "trainer", check=False):
                    return pod
            return None

        return until(check, what=f"No pod said {saying!r}")

    def state(self):
        with bucket(self.namespace) as store:
            return load_state(store, self.resource()["metadata"]["uid"])


class Federation(Search):
    kind, label, manifest = "fedtrain", "mocnn.io/federation", staticmethod(federation)


@contextmanager
def watching_pods(search_name):
    """Yields a list that fills with every version of the search's pods."""
    versions = []
    path = f"/api/v1/namespaces/default/pods?watch=1&resourceVersion=0&labelSelector=mocnn.io/search={search_name}"
    with subprocess.Popen(["kubectl", "get", "--raw", path], stdout=subprocess.PIPE, text=True) as watch:
        reader = threading.Thread(target=lambda: versions.extend(json.loads(line)["object"] for line in watch.stdout))
        reader.start()
        try:
            yield versions
        finally:
            watch.terminate()
            reader.join()
