"""The operator under load, on a real API server and MinIO, with a stand-in for the kubelet and the Job controller.

tests/cluster/rig/cluster.sh with-api .venv/bin/python -m benchmarks.scale [JOBS]

50 searches hold 20,000 candidates. The last JOBS of those run as Jobs, five ending each second; the ones before
are put in the cache, which brings every search's state to its full size sooner.
"""

import json
import queue
import random
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from kubernetes import config
from kubernetes.client import Configuration

from mocnn.api.search import ArchitectureSearch
from mocnn.documents.base import Stored
from mocnn.kinds.search.costs import CostModel
from mocnn.kinds.search.networks import integer_space
from mocnn.kinds.search.state import SearchState
from mocnn.kube.client import Cluster, Object
from mocnn.kube.jobs.manifest import owner_mark
from mocnn.search import create_strategy
from mocnn.store import S3Settings, S3Store, keys
from mocnn.tasks.base import Attempt
from mocnn.tasks.candidate import TrainCandidate
from tests.cluster.kit import apply, get, kubectl, until
from tests.support import servers
from tests.support.specs import ROOT, resource
from tests.support.world import DATASET, outcome

SEARCHES, CANDIDATES, PARALLELISM, PER_SECOND, IDLE_SECONDS, EPOCHS = 50, 400, 4, 5, 65, 60
SEARCH = owner_mark("ArchitectureSearch")
CIFAR = DATASET.model_copy(update={"image_size": 32})


def result_of(attempt: Attempt) -> Stored:
    result = outcome(attempt.task, CIFAR)
    if attempt.task.kind == "candidate":  # with curves of a realistic length
        result.losses = result.accuracies = np.linspace(0.1, result.accuracy, EPOCHS).round(5).tolist()
    return result


def search_of(name: str, seed: int, candidates: int) -> Object:
    search = resource(
        name, search={"population": 20, "generations": candidates // 20, "seed": seed}, parallelism=PARALLELISM
    )
    search["spec"]["space"] = {"family": "densenet"}
    return search


def fill_cache(store: S3Store, search: Object, count: int) -> None:
    spec = ArchitectureSearch.model_validate(search).spec
    state = SearchState(uid="", namespace="", name="", created=datetime.now(UTC), spec=spec, dataset=CIFAR)
    strategy = create_strategy(
        "random", integer_space(spec, CostModel(state)), budget=spec.search.budget, seed=spec.search.seed
    )
    for _ in range(count):
        architecture = spec.space.architecture(strategy.ask())
        attempt = Attempt(
            owner="",
            name="",
            task=TrainCandidate(**state.training_inputs(architecture), recipe=spec.training),
        )
        store.save(attempt.result_key, result_of(attempt))


class StandIn:
    """Gives each Job a running pod at once, and ends it on demand."""

    def __init__(self, store: S3Store) -> None:
        config.load_kube_config()
        self._cluster, self._store = Cluster(Configuration.get_default_copy()), store
        self._freed: dict[str, deque[float]] = defaultdict(deque)
        self.running: list[Object] = []
        self.latencies: list[float] = []
        self.watch = subprocess.Popen(
            ["kubectl", "get", "--raw", "/apis/batch/v1/namespaces/default/jobs?watch=1&resourceVersion=0"],
            stdout=subprocess.PIPE,
        )
        self._events: queue.SimpleQueue[Object] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()
        threading.Thread(target=self._serve, daemon=True).start()

    def end(self, job: Object) -> None:
        attempt = self._store.load(job["spec"]["template"]["spec"]["containers"][0]["args"][0], Attempt)
        self._store.save(attempt.result_key, result_of(attempt))
        if attempt.task.kind == "candidate":
            self._freed[job["metadata"]["annotations"][SEARCH]].append(time.monotonic())
        self._report(
            job, "Succeeded", {"terminated": {"exitCode": 0, "startedAt": job["started"], "finishedAt": _now()}}
        )

    def _listen(self) -> None:
        for event in map(json.loads, self.watch.stdout):
            if event["type"] == "ADDED" and (freed := self._freed[event["object"]["metadata"]["annotations"][SEARCH]]):
                self.latencies.append(time.monotonic() - freed.popleft())
            self._events.put(event)

    def _serve(self) -> None:
        for event in iter(self._events.get, None):
            job, name = event["object"], event["object"]["metadata"]["name"]
            if event["type"] == "DELETED":
                self._cluster.delete("pods", "default", name)
            elif event["type"] == "ADDED":
                template = job["spec"]["template"]
                self._cluster.create("pods", "default", template | {"metadata": template["metadata"] | {"name": name}})
                job["started"] = _now()
                self._report(job, "Running", {"running": {"startedAt": job["started"]}})
                self.end(job) if "prepare" in name else self.running.append(job)

    def _report(self, job: Object, phase: str, state: Object) -> None:
        container = {"name": "trainer", "state": state, "image": "", "imageID": "", "ready": False, "restartCount": 0}
        path = f"/api/v1/namespaces/default/pods/{job['metadata']['name']}/status"
        patch = {"status": {"phase": phase, "containerStatuses": [container]}}
        self._cluster.request("PATCH", path, patch, content_type="application/merge-patch+json")


def _now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def give_storage(namespace: str, settings: S3Settings, endpoint: str) -> None:
    values = {
        "AWS_ENDPOINT_URL": endpoint,
        "MOCNN_BUCKET": settings.bucket,
        "AWS_ACCESS_KEY_ID": settings.access_key,
        "AWS_SECRET_ACCESS_KEY": settings.secret_key,
    }
    apply(
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "mocnn-storage"}, "stringData": values},
        namespace=namespace,
    )


def api_writes() -> int:
    """Leases aside, which are renewed all the time."""
    kinds, verbs = "architecturesearches|jobs|events|pods|secrets", "POST|PUT|PATCH|DELETE|APPLY"
    counter = rf'^apiserver_request_total.*resource="(?:{kinds})".*verb="(?:{verbs})".* (\d+)$'
    return sum(map(int, re.findall(counter, kubectl("get", "--raw", "/metrics"), re.MULTILINE)))


def measure(store: S3Store, jobs: int) -> Iterator[str]:
    stand_in = StandIn(store)
    try:
        searches = [search_of(f"search-{seed}", seed, CANDIDATES) for seed in range(SEARCHES)]
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda search: fill_cache(store, search, CANDIDATES - jobs // SEARCHES), searches))
        apply(*searches)
        until(lambda: len(stand_in.running) == SEARCHES * PARALLELISM, 240)
        time.sleep(10)
        before = api_writes()
        time.sleep(IDLE_SECONDS)
        yield f"API writes in {IDLE_SECONDS} s in which nothing changed: {api_writes() - before}"

        began, rng = time.monotonic(), random.Random(0)
        for number in range(jobs):
            time.sleep(max(0, began + number / PER_SECOND - time.monotonic()))
            stand_in.end(stand_in.running.pop(rng.randrange(len(until(lambda: stand_in.running)))))
        rate, (median, p99) = jobs / (time.monotonic() - began), np.percentile(stand_in.latencies, (50, 99))
        yield f"Jobs ended at {rate:.1f} a second, and {len(stand_in.latencies)} slots were refilled"
        yield f"From an ended Job to the next: median {median:.2f} s, p99 {p99:.2f} s"
        kubectl("wait", "--for=condition=Succeeded", "archsearch", "--all", "--timeout=60s")
        yield f"Candidates: {sum(each['status']['trained'] + each['status']['cached'] for each in get('archsearch')):,}"

        large = search_of("large", SEARCHES, 5000)
        fill_cache(store, large, 5000)
        apply(large)
        kubectl("wait", "--for=condition=Succeeded", "archsearch/large", "--timeout=300s")
        status = get("archsearch", "large")["status"]
        yield f"Status of {status['cached']:,} candidates: {len(json.dumps(status)) / 1000:.1f} KB"
    finally:
        stand_in.watch.terminate()


def main() -> None:
    kubectl("apply", "-f", ROOT / "manifests/crds")
    kubectl("wait", "--for=condition=Established", "crd", "--all")
    kubectl("create", "serviceaccount", "default")
    kubectl("create", "namespace", "dead")
    command = [sys.executable, "-m", "mocnn.kube", "operate", "--trainer-image=none", "--lease-namespace=default"]
    with (
        tempfile.TemporaryDirectory() as scratch,
        servers.minio(Path(scratch)) as settings,
        socket.create_server(("127.0.0.1", 0)) as silent,  # takes connections, and never answers
        subprocess.Popen(command, stderr=subprocess.DEVNULL) as operator,
    ):
        try:
            store = S3Store(settings)
            store.save(keys.dataset(CIFAR.digest), CIFAR)
            give_storage("default", settings, settings.endpoint)
            give_storage("dead", settings, f"http://127.0.0.1:{silent.getsockname()[1]}")
            apply(resource("dead"), namespace="dead")
            for line in measure(store, int(sys.argv[1]) if sys.argv[1:] else SEARCHES * CANDIDATES):
                print(line, flush=True)
            print("The search with a dead store:", get("-n", "dead", "archsearch", "dead")["status"]["reason"])
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{operator.pid}/status").read_text())
            print(f"The operator's peak memory: {int(peak[1]) / 1024:.0f} MB")
        finally:
            operator.terminate()


if __name__ == "__main__":
    main()
