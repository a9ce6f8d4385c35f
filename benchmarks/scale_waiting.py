"""What 500 searches cost while all of them wait.

tests/cluster/rig/cluster.sh with-api .venv/bin/python -m benchmarks.scale_waiting [MAX_JOBS]

Nothing gives their Jobs a pod, and an Event says that a quota is why. With MAX_JOBS, most wait for their turn instead.
"""

import sys
import time
from collections import Counter
from contextlib import closing

from benchmarks.stand_in import Operator, api_requests, prepared_cluster
from mocnn.kube.client import Object
from tests.cluster.kit import apply, get, until
from tests.support.specs import resource

SEARCHES, IDLE_SECONDS = 500, 65
EVERY_KIND = "architecturesearches|federatedtrainings|jobs|events|pods|secrets|leases"


def refusal_of(job: Object) -> Object:
    meta = job["metadata"]
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": meta["name"]},
        "involvedObject": {"kind": "Job"} | {field: meta[field] for field in ("namespace", "name", "uid")},
        "reason": "FailedCreate",
        "message": "exceeded quota",
    }


def reasons() -> Counter[str]:
    time.sleep(5)  # listing them all is dear
    return Counter(each.get("status", {}).get("reason") for each in get("archsearch"))


def main() -> None:
    max_jobs = int(sys.argv[1]) if sys.argv[1:] else 0
    with prepared_cluster(), closing(Operator(f"--max-jobs={max_jobs}")) as operator:
        apply({"apiVersion": "v1", "kind": "List", "items": [resource(f"search-{each}") for each in range(SEARCHES)]})
        until(lambda: reasons()[None] <= (max_jobs or SEARCHES) == len(get("jobs")), 600)
        apply({"apiVersion": "v1", "kind": "List", "items": list(map(refusal_of, get("jobs")))})
        until(lambda: None not in reasons(), 600)
        print("They wait for:", dict(reasons()))
        time.sleep(25)

        def counts() -> tuple[int, int, float]:
            return api_requests("GET|LIST|WATCH", EVERY_KIND), api_requests("POST|PATCH|DELETE"), operator.cpu_seconds()

        before = counts()
        time.sleep(IDLE_SECONDS)
        reads, writes, cpu = ((after - first) / IDLE_SECONDS for first, after in zip(before, counts(), strict=True))
        print(f"API reads a second, the Lease's and the watches' included: {reads:.2f}. Other writes: {writes:.2f}")
        print(f"The operator used {cpu:.2f} cores, and at most {operator.peak_megabytes()} MB")


if __name__ == "__main__":
    main()
