"""Shows how far a run has come, on standard error."""

import re
import sys
import time
from typing import Any, Self

from rich.live import Live
from rich.text import Text

from mocnn.api.text import printable
from mocnn.engine import State
from mocnn.library.console import say, stderr
from mocnn.library.views import View, view_of
from mocnn.library.views.words import network_name
from mocnn.tasks.base import Task
from mocnn.tasks.train import Train

_QUIET_SECONDS = 45
_ACTIVITIES = {
    "prepare": "reading the images",
    "assets": "fetching what the networks are built from",
    "survey": "sizing up the networks",
    "augmentation": "trying ways to vary the images",
    "latency": "timing networks on this machine",
    "train": "training",
    "publish": "testing and exporting a model",
    "labels": "looking for wrong labels",
    "timing": "timing a model",
    "coordinator": "combining the sites' updates",
    "site": "training at a site",
}
"""By the task's name."""
_COUNT = re.compile(r"\b(?:epoch|network) \d+ of \d+|[\d,]+ of [\d,]+ images")
"""All that is shown of a trainer's log, which is written for debugging."""


class Progress:
    """It prints a line for each thing that ends, and says what is under way.

    A terminal shows that live. A log or a notebook gets a line at each new step, and after a long silence.
    """

    def __init__(self) -> None:
        self._live = Live(console=stderr, transient=True, auto_refresh=False, redirect_stdout=False)
        self._view: View[Any] | None = None
        self._steps: set[str] = set()
        self._next_line = 0.0

    def __enter__(self) -> Self:
        if sys.stderr.isatty():  # rich takes a notebook for a terminal
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def say(self, text: str) -> None:
        say(text)

    def show(self, state: State, running: list[tuple[Task, str]]) -> None:
        self._view = self._view or view_of(state)
        headline, activities = self._view.follow(state), [activity(*each) for each in running]
        if state.phase.is_final:
            return
        steps = {task.name for task, _ in running}
        if self._live.is_started:
            lines = printable("\n  ".join([headline, *activities]))
            self._live.update(Text(lines, no_wrap=True, overflow="ellipsis"), refresh=True)
        elif steps - self._steps or time.monotonic() >= self._next_line:
            self._steps, self._next_line = self._steps | steps, time.monotonic() + _QUIET_SECONDS
            say(f"{headline}. Now {'; '.join(dict.fromkeys(activities)) or 'waiting'}.")


def activity(task: Task, log: str) -> str:
    words = _ACTIVITIES.get(task.name, f"running the task {task.name}")
    if isinstance(task, Train):
        words += f" {network_name(task.plan.shape.family, task.plan.shape.architecture)}"
    counts = _COUNT.findall(log)
    return f"{words} ({counts[-1]})" if counts else words
