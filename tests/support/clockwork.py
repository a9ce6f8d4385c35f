"""A world whose tasks take as long as they would on a real machine."""

import random

from mocnn.documents.dataset import Dataset
from tests.support.world import World, probed, trained

PHOTOS = Dataset(
    digest="d" * 32,
    classes=list("abcdefghij"),
    image_size=32,
    fit="pad",
    counts={"train": [300] * 10, "validation": [34] * 10, "test": [37] * 10},
    mean=[0.5] * 3,
    std=[0.5] * 3,
)
PRETRAINED = {
    "blocks": None,
    "backbones": ["tiny.in1k"],
    "widths": [0.5, 1],
    "resolution": {"min": 48, "max": 224, "step": 16},
}
START_SECONDS = 5
_SECONDS = {"prepare": 15, "assets": 5, "augmentation": 8, "publish": 14, "labels": 12, "latency": 20, "timing": 6}


class Clockwork(World):
    """`slowness` is how much longer its trainings take than the first guess. Each is up to a tenth off that."""

    def __init__(self, slowness=1, **changes):
        defaults = {"dataset": PHOTOS, "training": {"recipe": "fast", "maxEpochs": 300}, "parallelism": 2}
        super().__init__(**defaults | changes)
        self.slowness, self.history, self._durations = slowness, [], {}

    def needs(self, plan):
        """The seconds that all of the plan's steps take."""
        architecture, images = plan.shape.architecture, sum(self.dataset.counts["train"])
        if plan.recipe.name == "frozen" and (
            plan.parent or architecture == self.state.surveys["survey"].result.teacher
        ):
            return 1
        if architecture.variables:
            epoch = probed(architecture).epoch_seconds
        else:
            epoch = images * (1e-4 + trained(plan, self.dataset).flops / 5e9)
        return self.slowness * plan.epochs * epoch * random.Random(plan.digest).uniform(0.9, 1.1)

    def seconds(self, task):
        if task.kind == "train":
            return START_SECONDS + min(self.needs(task.plan), task.deadline or float("inf"))
        return task.seconds or 60 if task.kind == "survey" else _SECONDS[task.kind]

    def outcome(self, task):
        result = super().outcome(task)
        if task.kind == "train":
            result.train_seconds, summary = self.seconds(task) - START_SECONDS, result.lineage[-1]
            if task.deadline and task.deadline < (needs := self.needs(task.plan)):
                summary.steps, summary.deadline = int(summary.steps * task.deadline / needs), task.deadline
        return result

    def start(self, attempt):
        super().start(attempt)
        self._durations[attempt.name] = self.seconds(attempt.task)

    def play(self, until=lambda status: status.phase.is_final):
        """Returns the last status. `history` gets each one, with its time."""
        for _ in range(5000):
            ends = [self._durations[name] - self._run_so_far(name) for name in self.running]
            status = self.step(min(30, max(0, min(ends, default=0))))
            self.history.append((self.now, status))
            if until(status):
                return status
            for name in self.running:
                self.beat(name)
                if self._run_so_far(name) >= self._durations[name] - 1e-3:
                    self.complete(name)
            self.step()
        raise AssertionError("The search hangs.")

    def _run_so_far(self, name):
        return (self.now - self.executions[name].started).total_seconds()
