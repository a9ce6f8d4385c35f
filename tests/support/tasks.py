"""Runs the trainer's tasks inside the test's process."""

import tempfile
import threading
from pathlib import Path

from mocnn.api.dataset import DatasetSpec
from mocnn.tasks.base import Attempt
from mocnn.tasks.prepare import Prepare
from mocnn_trainer.context import Context
from mocnn_trainer.datasets.prepare import prepare


def context_for(task, store, device="cpu"):
    store.scratch.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=store.scratch))
    return Context(Attempt(owner="uid", name="task-1", task=task), store, scratch, device, threading.Event())


def prepare_source(source, store, *, whole=True, largest_size=None, fit=None, method=None, **settings):
    spec = DatasetSpec(source=str(source), **settings)
    return prepare(
        spec,
        context_for(Prepare(dataset=spec), store),
        store,
        whole=whole,
        largest_size=largest_size,
        fit=fit,
        method=method,
    )
