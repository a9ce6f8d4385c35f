"""A search in words."""

from typing import Any

from rich.console import Console

from mocnn.api.status import Phase
from mocnn.api.text import printable
from mocnn.documents.dataset import Dataset
from mocnn.kinds.search.front import exact_front
from mocnn.kinds.search.records import Candidate
from mocnn.kinds.search.state import SearchState
from mocnn.kinds.search.summary import summarise_search
from mocnn.library.console import say
from mocnn.library.views import View
from mocnn.library.views.front import format_front
from mocnn.library.views.words import counted, metric_field, network_name, rounded, scored

_HEADLINES = {Phase.SEARCHING: "Searching", Phase.TRAINING_MODELS: "Finishing the models"}


class SearchView(View[SearchState]):
    """Prints a line for each candidate that ends, and the front at the end."""

    def __init__(self) -> None:
        self._reported: set[str] | None = None
        self._described = self._timed = False
        self._phase = Phase.PENDING

    def follow(self, state: SearchState) -> str:
        status = summarise_search(state)
        if state.dataset and not self._described:
            self._described = True
            _describe(state.dataset)
        if (fit := status.latency) and not self._timed:
            self._timed = True
            say(f"Timed {fit.networks} networks. Predicted times are typically {fit.median_error:.0%} off.")

        ended = [each for each in state.candidates if each.attempts and not each.is_open]
        for candidate in ended:
            if self._reported is not None and candidate.id not in self._reported:
                name = network_name(state.spec.space.family, state.architecture(candidate))
                say(f"[{status.progress}] {name}: {_outcome(candidate, state)}")
        self._reported = {candidate.id for candidate in ended}

        if status.phase is not self._phase and status.phase is Phase.TRAINING_MODELS:
            say("The search has ended. The chosen networks now become models.")
        self._phase = status.phase

        time_left = f", about {status.time_left} left" if status.time_left else ""
        if status.phase not in _HEADLINES:
            return f"Getting ready{time_left}"
        return f"{_HEADLINES[status.phase]}: {status.done} of {status.total} trainings done{time_left}"

    def outcome(self, state: SearchState, before: SearchState) -> dict[str, Any]:
        status, earlier, dataset = summarise_search(state), summarise_search(before).trained, state.dataset
        return {
            "trained": status.trained - earlier,
            "cached": status.cached + earlier,
            "failed": status.failed,
            "dataset": dataset and status.dataset and status.dataset.plain() | {"classes": dataset.classes},
            "advice": status.advice or [],
            "missingModels": {model.name: model.failure.plain() for model in status.models if model.failure},
            "front": [member.plain() | metric_field(state.metric) for member in exact_front(state)],
        } | ({"latency": status.latency.plain()} if status.latency else {})

    def contents(self, state: SearchState) -> str:
        status = summarise_search(state)
        return f"{status.trained + status.cached} results, {status.front_size} on the front"

    def models_standing(self, state: SearchState) -> str:
        models = [f"{each.name} is {each.failure or each.phase}" for each in summarise_search(state).models]
        return "; ".join(models) or "add an entry to spec.models"

    def warnings(self, state: SearchState) -> list[str]:
        return [
            f"Model {model.name}: {remark}"
            for model in summarise_search(state).models
            if (remark := model.warning or (state.phase is Phase.SUCCEEDED and model.failure))
        ]

    def conclude(self, console: Console, state: SearchState, outcome: dict[str, Any]) -> str:
        if outcome["front"]:
            console.print("\n".join(["", format_front(state), *map(printable, outcome["advice"]), ""]), soft_wrap=True)
        return f" Trained {outcome['trained']}, reused {outcome['cached']}, failed {outcome['failed']}."


def _describe(dataset: Dataset) -> None:
    for line in dataset.describe():
        say(line)
    if dataset.skipped:
        say("\n  ".join([f"Skipped {dataset.skipped:,}:", *dataset.skipped_files[:10]]))
    for note in dataset.notes:
        say(note)


def _outcome(candidate: Candidate, state: SearchState) -> str:
    images = state.dataset.size("validation") if state.dataset else 0
    if result := candidate.result:
        score = f"{scored(result.accuracy, images, state.metric)} on {counted(images, 'image')}"
        return f"{score}, {rounded(result.flops)} FLOPs, in {result.train_seconds:.0f} s"
    if candidate.short and not candidate.failure:
        return f"given up, as a short trial scored {scored(candidate.short.accuracy, images, state.metric)}"
    return f"{candidate.id} failed: {candidate.failure}"
