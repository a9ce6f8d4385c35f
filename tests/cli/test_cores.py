"""`mocnn run` lends idle cores to publishing, and to a training that is under a time limit."""

import subprocess
import sys

import pytest

from mocnn.local.hardware import Hardware
from mocnn.local.runner import ProcessRunner
from mocnn.store import DirectoryStore
from mocnn.tasks.base import Attempt
from tests.support.tasks import publish_task, train_task
from tests.support.world import DATASET, trained

ECHO = "import sys; print(sys.stdin.read().split())"
TRAINING = train_task(DATASET)


@pytest.mark.parametrize(
    ("task", "told"),
    [
        (train_task(DATASET, deadline=90), ["2", "1"]),
        (TRAINING, []),
        (publish_task(TRAINING, trained(TRAINING.plan, DATASET)), ["1"]),  # it starts with both
    ],
    ids=["training with a deadline", "training without", "publishing"],
)
def test_a_task_has_the_other_core_while_it_runs_alone(tmp_path, monkeypatch, task, told):
    popen = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda _, **options: popen([sys.executable, "-c", ECHO], **options))
    runner = ProcessRunner(DirectoryStore(tmp_path), Hardware(["cpu", "cpu"], 2, ""), {})
    for name in ("first", "second"):
        runner.start(Attempt(owner="uid", name=name, task=task))
        runner.wait(0)
    runner.close()
    assert next(tmp_path.rglob("first.log")).read_text().strip() == str(told)
