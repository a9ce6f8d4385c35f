"""A digits candidate on every core, alone and beside one busy process: python -m benchmarks.busy_core

It compares the trainer's spin count with OpenMP's own. The machine must be otherwise idle.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from mocnn.api.training import Training
from mocnn.documents.results import Result
from mocnn.store import DirectoryStore
from mocnn.tasks.base import Attempt
from mocnn.tasks.candidate import TrainCandidate
from mocnn_trainer.__main__ import SPIN_COUNT
from tests.support.specs import dense
from tests.support.tasks import prepare_source

OPENMP_SPIN_COUNT = "300000"


@contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def train_seconds(store: DirectoryStore, attempt: Attempt, spin_count: str) -> float:
    store.delete(attempt.result_key)
    store.save(attempt.key, attempt)
    command = [sys.executable, "-m", "mocnn_trainer", attempt.key, "--directory", store.root]
    env = os.environ | {"OMP_NUM_THREADS": str(len(os.sched_getaffinity(0))), "GOMP_SPINCOUNT": spin_count}
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as trainer:
        trainer.wait()
    return store.load(attempt.result_key, Result).train_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--spin-counts", nargs="+", default=[SPIN_COUNT, OPENMP_SPIN_COUNT])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store = DirectoryStore(Path(folder))
        task = TrainCandidate(
            dataset_digest=prepare_source("builtin:digits", store).digest,
            family="densenet",
            architecture=dense([2, 8] * 2),
            recipe=Training(),
            epochs=arguments.epochs,
            metric="accuracy",
            seed=0,
        )
        attempt = Attempt(owner="benchmark", name="candidate-1", task=task)
        print("| GOMP_SPINCOUNT | seconds alone | beside a busy process |\n|---|---|---|")
        for spin_count in arguments.spin_counts:
            seconds = []
            for company in (nullcontext, busy_process):
                with company():
                    seconds.append(train_seconds(store, attempt, spin_count))
            print(f"| {spin_count} | {seconds[0]:.2f} | {seconds[1]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
