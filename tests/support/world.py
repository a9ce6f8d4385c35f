"""A store, a runner and a clock in memory, for testing the engine's logic at speed."""

import math
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import product

from mocnn.api.base import digest
from mocnn.api.federation import FederatedTraining
from mocnn.api.search import ArchitectureSearch
from mocnn.documents.assets import Asset, Assets
from mocnn.documents.attempts import Heartbeat
from mocnn.documents.cards import ONNX, TEST_LOGITS, WEIGHTS, ModelCard
from mocnn.documents.dataset import Dataset
from mocnn.documents.exchange import Departure
from mocnn.documents.federated_card import FederatedCard
from mocnn.documents.files import Checksum, StoredFile
from mocnn.documents.latency import LatencySurvey, Timing
from mocnn.documents.preprocessing import Preprocessing
from mocnn.documents.results import AugmentationChoice, TrainedNetwork, TrainingSummary
from mocnn.documents.survey import Measurement, Survey
from mocnn.documents.suspects import LabelCheck
from mocnn.engine import AttemptStatus, reconcile
from mocnn.engine.stored import load_state
from mocnn.families.outline import Cost
from mocnn.families.pretrained import Variant
from mocnn.store import Entry, Store, keys
from mocnn.store.models import model_files
from tests.support.specs import blocks, cost_of, dense, federation, resource

DATASET = Dataset(
    digest="d" * 32,
    classes=["a", "b"],
    image_size=8,
    fit="pad",
    counts={"train": [60, 20], "validation": [15, 5], "test": [6, 2]},
    scenes={"train": 80, "validation": 20, "test": 8},
    mean=[0.5] * 3,
    std=[0.5] * 3,
)


_TIMED = {"architecture": dense([1, 2]), "flops": 1_000_000, "predicted": 1}
_FIT = {"median_error": 0.2, "rank_correlation": 0.9}
_FIXED = {
    "latency": LatencySurvey(
        prices={"call": 0.1, "convolutions": 0.05},  # so depth costs, and growth is free
        int8_prices={"call": 0.05, "convolutions": 0.025},
        quality=_FIT | {"median_error": 0.04, "processor": "abacus", "networks": 2, "flops_only": _FIT},
        timed=[_TIMED | {"milliseconds": each} for each in (1, 2)],
    ),
    "timing": Timing(milliseconds=0.45, threads=1, processor="abacus"),
    "augmentation": AugmentationChoice(augmentation="cropFlip", accuracies={}),
    "labels": LabelCheck(judge=dense([1, 2]), checked=108, suspects=0, file=StoredFile(key="", checksum=Checksum())),
    "site": Departure(),
    "coordinator": FederatedCard(
        **dict.fromkeys(("flops", "parameters", "round", "validation_score", "test_score", "onnx_difference"), 1),
        family="vgg9",
        architecture=None,
        classes=DATASET.classes,
        preprocessing=Preprocessing(image_size=8),
        metric="accuracy",
        per_site=[],
        weights_digest="w",
        files=[],
    ),
}


class MemoryStore(Store):
    def __init__(self):
        self.objects = {}

    def read(self, key):
        return self.objects.get(key)

    def write(self, key, content):
        self.objects[key] = content
        return self.stat(key).version

    def stat(self, key):
        content = self.objects.get(key)
        return None if content is None else Entry(key, len(content), str(hash(content)))

    def entries(self, folder):
        return [self.stat(key) for key in self.objects if key.startswith(f"{folder}/")]

    def delete(self, key):
        self.objects.pop(key, None)

    fetch = upload = None


SAMPLE = 20
CONTENT = b"stands for any file"
_PUBLISHED = WEIGHTS, ONNX, TEST_LOGITS


def measured(architecture):
    """A custom network whose cost is no power of its width, and which can't be built at a width of 13."""
    if "backbone" in architecture.variables:
        return probed(architecture)
    width = architecture.variables["width"]
    if width == 13:
        return Measurement(architecture=architecture, error="nets.py, line 3: ValueError: 13")
    flops = 1000 * width * (2 if width % 5 == 0 else 1)
    return Measurement(architecture=architecture, flops=flops, parameters=100, workload={"convolutions": width})


def probed(architecture):
    """A pretrained network. The larger it is, the better and the slower."""
    variant = Variant.of(architecture)
    flops = round(100 * variant.resolution**2 * (8 - variant.dropped_stages) * variant.width)
    expected = 0.9 - 1e5 / (flops + 2e5) - (0 if variant.fine_tune else 0.05)
    return Measurement(
        architecture=architecture,
        flops=flops,
        parameters=3_000_000,
        expected_accuracy=expected,
        epoch_seconds=flops / 1e5,
    )


def probing(space, points, seconds):
    variants = (Variant.of(space.architecture(point)) for point in points)
    networks = [probed(each.architecture) for each in variants if each.fine_tune or each.width == 1]
    frozen = [each for each in networks if not each.architecture.variables["fineTune"]]
    affordable = [each for each in frozen if each.epoch_seconds <= (seconds or math.inf)] or frozen[:1]
    teacher = max(affordable, key=lambda each: each.flops)
    teacher.epoch_seconds = 0
    cut_short_at = seconds if len(affordable) < len(frozen) else None
    return Survey(networks=networks, teacher=teacher.architecture, cut_short_at=cut_short_at)


def outcome(task, dataset=DATASET):
    """Made up, but fixed by the order, and better for larger networks."""
    if task.kind == "prepare":
        return dataset
    if task.kind in _FIXED:
        return _FIXED[task.kind]
    if task.kind == "assets":
        return Assets(files={name: Asset(name=name, digest="a", key=keys.asset("a", name)) for name in task.names})
    if task.kind == "survey":
        points = list(product(*(range(len(values)) for values in task.space.choices.values())))
        sample = map(task.space.architecture, points[:: math.ceil(len(points) / SAMPLE)])
        if task.probes:
            return probing(task.space, points, task.seconds)
        return Survey(networks=[measured(each) for each in task.architectures or sample])
    return trained(task.plan, dataset) if task.kind == "train" else published(task, dataset)


def trained(plan, dataset):
    family, architecture = plan.shape.family, plan.shape.architecture
    if architecture.blocks:
        cost = cost_of(family, architecture, dataset.image_size, len(dataset.classes))
    else:
        cost = Cost(measured(architecture).flops, 100)
    accuracy = round(0.7 + 0.25 * cost.flops / (cost.flops + 3e5) + random.Random(architecture.id).random() / 25, 4)
    if "backbone" in (architecture.variables or {}):
        accuracy = probed(architecture).expected_accuracy
    steps = math.ceil(100 * plan.epochs)
    done = {"architecture": architecture, "epochs": plan.epochs, "steps": steps, "planned_steps": steps}
    scored = accuracy if plan.held_out == 1 else None
    summary = TrainingSummary(**plan.recipe.plain(), **done, validation_accuracy=scored)
    return TrainedNetwork(
        accuracy=accuracy,
        held_out=plan.held_out,
        parent_accuracy=accuracy - 0.01 if plan.parent and plan.parent.architecture == architecture else None,
        can_teach=plan.recipe.name == "fineTune" and not plan.teacher and plan.held_out == 1,
        weights=StoredFile(key=keys.network(plan.digest), checksum=Checksum(size=len(CONTENT), sha256=plan.digest)),
        lineage=[*(plan.parent.lineage if plan.parent else ()), summary],
        **cost._asdict(),
        train_seconds=1,
        device="cpu",
        losses=[2, 1],
        accuracies=[accuracy / 2, accuracy],
    )


def published(task, dataset):
    return ModelCard(
        family=task.shape.family,
        architecture=task.shape.architecture,
        classes=dataset.classes,
        preprocessing=Preprocessing(image_size=dataset.image_size),
        flops=task.network.flops,
        parameters=task.network.parameters,
        metric=task.shape.metric,
        test_accuracy=0.875,
        test_interval=(0.5, 0.98),
        test_images=8,
        per_class=[{"name": name, "images": 4, "recall": 1, "precision": None} for name in dataset.classes],
        confusion=[(0, 0, 6), (1, 0, 1), (1, 1, 1)],
        training=task.network.lineage[-1],
        grew_from=task.network.lineage[:-1],
        files=list(_PUBLISHED),
        checksums=dict.fromkeys(_PUBLISHED, Checksum.of(CONTENT)),
        train_seconds=1,
        dataset_digest=dataset.digest,
        weights_digest="w",
        onnx_difference=0,
    )


def store_outcome(store, attempt, result):
    """With the files that it vouches for."""
    files = [result.weights] if isinstance(result, TrainedNetwork) else []
    files += model_files(result, attempt.result_key).values() if isinstance(result, ModelCard) else ()
    files += result.files.values() if isinstance(result, Assets) else ()
    for file in filter(lambda each: each and each.key, files):
        store.write(file.key, CONTENT)
    store.save(attempt.result_key, result)


class World:
    """Serves as the runner. Tasks run from the moment they are started until a test ends them."""

    def __init__(self, uid="uid", store=None, dataset=DATASET, **changes):
        defaults = {
            "space": {"blocks": blocks(layers=(1, 4), growth=(2, 12), count=2)},
            "search": {"algorithm": "omopso", "population": 4, "generations": 3},
        }
        manifest = resource(**changes | {key: value | changes.get(key, {}) for key, value in defaults.items()})
        if manifest["spec"]["space"]["blocks"] is None:
            del manifest["spec"]["space"]["blocks"]
        self.search = ArchitectureSearch.model_validate(manifest)
        self.search.metadata.uid, self.spec = uid, self.search.spec
        self.store, self.dataset = store or MemoryStore(), dataset
        self.now = datetime(2030, 1, 1, tzinfo=UTC)
        self.tasks, self.executions, self.searches, self.completed = {}, {}, {}, Counter()

    def observe(self):
        return dict(self.executions)

    def start(self, attempt):
        assert self.store.read(attempt.key)
        assert attempt in [record.current.attempt for record in self.state.records() if record.current], (
            "started before it was saved"
        )
        self.tasks[attempt.name] = attempt
        self.executions.setdefault(
            attempt.name, AttemptStatus(stage="running", started=self.now, gpus=attempt.task.holds_gpu)
        )

    def stop(self, name):
        self.executions.pop(name, None)

    def find(self, kind, name):
        return self.searches.get(name)

    @property
    def state(self):
        return load_state(self.store, self.search.metadata.uid)

    @property
    def running(self):
        return [name for name, execution in self.executions.items() if execution.stage == "running"]

    def step(self, seconds=0):
        self.now += timedelta(seconds=seconds)
        return reconcile(self.search, self.store, self, self.now)

    def end(self, name, cause=None):
        run = self.executions[name]
        self.executions[name] = AttemptStatus(
            stage="ended", cause=cause, started=run.started, ended=self.now, gpus=run.gpus
        )

    def complete(self, name):
        attempt = self.tasks[name]
        if attempt.task.kind == "prepare":
            self.store.save(keys.dataset(self.dataset.digest), self.dataset)
        store_outcome(self.store, attempt, self.outcome(attempt.task))
        self.completed[digest(attempt.task)] += 1
        self.end(name)

    def outcome(self, task):
        return outcome(task, self.dataset)

    def started(self, kind):
        return [attempt.task for attempt in self.tasks.values() if attempt.task.kind == kind]

    def plans(self, prefix=""):
        """Candidates' names begin with net, and those of picks' later trainings with model."""
        return [
            each.task.plan for name, each in self.tasks.items() if each.task.kind == "train" and name.startswith(prefix)
        ]

    def beat(self, name):
        self.store.save(self.tasks[name].heartbeat_key, Heartbeat(time=self.now))

    def begin(self):
        """Up to where the first candidates run."""
        self.step()
        self.complete("prepare-1")
        self.step()
        return self.step()

    def finish(self, seconds_each=60):
        for _ in range(10_000):
            if (status := self.step()).phase.is_final:
                return status
            self.step()
            self.now += timedelta(seconds=seconds_each)
            if self.running:
                self.complete(self.running[0])
        raise AssertionError("The search hangs.")


class Federation(World):
    def __init__(self, store=None, **changes):
        super().__init__(store=store)
        self.search = FederatedTraining.model_validate(federation(**changes))
        self.search.metadata.uid, self.spec = "uid", self.search.spec
