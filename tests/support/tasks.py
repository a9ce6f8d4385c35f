"""Runs the trainer's tasks inside the test's process."""

import itertools
import tempfile
import threading
from datetime import UTC, datetime
from pathlib import Path
from pkgutil import resolve_name

from mocnn.api.dataset import DatasetSpec
from mocnn.api.errors import BlockedError
from mocnn.api.search import SearchSpec
from mocnn.documents.plan import Plan, Shape
from mocnn.documents.results import Recipe
from mocnn.kinds.search.methods import method_of
from mocnn.kinds.search.state import SearchState
from mocnn.tasks.base import Attempt
from mocnn.tasks.prepare import Prepare
from mocnn.tasks.publish import Publish
from mocnn.tasks.train import Train
from mocnn_trainer.context import Context
from mocnn_trainer.datasets.prepare import prepare
from tests.support.specs import dense

SMALL = dense([1, 8, 1, 8])
RECIPES = {
    "fast": {"batch_size": 64, "learning_rate": 0.04, "augmentation": "none"},
    "fineTune": {"batch_size": 32, "learning_rate": 0.001, "augmentation": "crop"},
    "frozen": {},
    "paperCandidate": {"batch_size": 128, "learning_rate": 0.001, "augmentation": "none", "patience": 10},
    "paper": {"batch_size": 128, "learning_rate": 0.1, "augmentation": "crop"},
}


def context_for(task, store, device="cpu"):
    store.scratch.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=store.scratch))
    return Context(Attempt(owner="uid", name="task-1", task=task), store, scratch, device, threading.Event())


def prepare_source(source, store, **settings):
    """Each setting goes to the dataset's spec or to `prepare`, by its name."""
    names = "whole", "largest_size", "fit", "unlabelled", "unknown", "ancestors"
    options = {name: settings.pop(name) for name in names if name in settings}
    spec = DatasetSpec(source=str(source), **settings)
    return prepare(spec, context_for(Prepare(dataset=spec), store), store, **options)


def train_task(dataset, recipe="fast", epochs=1, deadline=None, **changes):
    """Each change goes to the shape, the recipe or the plan, by its name."""

    def of(model):
        return {name: changes.pop(name) for name in model.model_fields if name in changes}

    shape = {"family": "densenet", "architecture": SMALL, "metric": "accuracy", "seed": 0} | of(Shape)
    settings = Recipe(name=recipe, **RECIPES[recipe] | of(Recipe))
    plan = Plan(shape=Shape(dataset_digest=dataset.digest, **shape), recipe=settings, epochs=epochs, **changes)
    return Train(plan=plan, deadline=deadline)


def publish_task(task, network, **changes):
    return Publish(shape=task.plan.shape, network=network, **changes)


def perform(task, store, device="cpu", context=None):
    return resolve_name(task.entry_point)(task, context or context_for(task, store, device))


def interrupted(task, store, every, device="cpu"):
    """Stops the training again and again, until it gets to its end. Returns its result and the stops."""
    for stops in range(100):
        context, pulses = context_for(task, store, device), itertools.count()
        context.stopping.is_set = lambda pulses=pulses: next(pulses) >= every
        try:
            return perform(task, store, context=context), stops
        except BlockedError:
            assert store.read(context.checkpoint_key)
    raise AssertionError("It makes no progress.")


def planner(dataset, **spec):
    """The method of a search of this dataset, whose plans have the product's own defaults."""
    spec = SearchSpec.model_validate({"dataset": {"source": "builtin:digits"}, "trainer": {"gpus": 0}} | spec)
    state = SearchState(uid="", namespace="", name="", created=datetime.now(UTC), spec=spec, dataset=dataset)
    state.adopt(spec)
    return method_of(state)
