"""`mocnn run` lends idle cores to a training that is under a time limit."""

import subprocess
import sys

import pytest

from mocnn.local.hardware import Hardware
from mocnn.local.runner import ProcessRunner
from mocnn.store import DirectoryStore
from mocnn.tasks.base import Attempt
from tests.support.tasks import train_task
from tests.support.world import DATASET

ECHO = "import sys; print(sys.stdin.read().split())"


@pytest.mark.parametrize(("deadline", "told"), [(90, ["2", "1"]), (None, [])])
def test_a_training_has_the_other_core_while_it_runs_alone(tmp_path, monkeypatch, deadline, told):
    popen = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda _, **options: popen([sys.executable, "-c", ECHO], **options))
    runner = ProcessRunner(DirectoryStore(tmp_path), Hardware(["cpu", "cpu"], 2, ""), {})
    for name in ("first", "second"):
        runner.start(Attempt(owner="uid", name=name, task=train_task(DATASET, deadline=deadline)))
        runner.wait(0)
    runner.close()
    assert next(tmp_path.rglob("first.log")).read_text().strip() == str(told)
