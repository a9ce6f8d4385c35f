"""A search in a terminal."""

from typing import Any

from rich.console import Console

from mocnn.api.flops import format_flops
from mocnn.api.latency import format_latency
from mocnn.api.search_status import FrontMember
from mocnn.api.status import Phase
from mocnn.api.text import printable
from mocnn.api.training import Metric
from mocnn.cli.console import print_table, say
from mocnn.cli.views import View
from mocnn.documents.dataset import Dataset
from mocnn.kinds.search.front import exact_front
from mocnn.kinds.search.records import Candidate
from mocnn.kinds.search.state import SearchState
from mocnn.kinds.search.summary import summarise_search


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
            say(f"Timed {fit.networks} networks. Latency is predicted with a median error of {fit.median_error:.1%}.")

        ended = [each for each in state.candidates if each.attempts and not each.is_open]
        for candidate in ended:
            if self._reported is not None and candidate.id not in self._reported:
                say(f"[{status.progress}] {candidate.id} ({state.architecture(candidate)}): {_outcome(candidate)}")
        self._reported = {candidate.id for candidate in ended}

        if status.phase is not self._phase and status.phase is Phase.TRAINING_MODELS:
            say("The search has ended. Training its picks further, and publishing them.")
        self._phase = status.phase

        time_left = f", about {status.time_left} left" if status.time_left else ""
        return f"{status.phase}: {status.done} of {status.total} trainings done{time_left}"

    def outcome(self, state: SearchState, before: SearchState) -> dict[str, Any]:
        status, earlier, dataset = summarise_search(state), summarise_search(before).trained, state.dataset
        return {
            "trained": status.trained - earlier,
            "cached": status.cached + earlier,
            "failed": status.failed,
            "dataset": dataset and status.dataset and status.dataset.plain() | {"classes": dataset.classes},
            "advice": status.advice or [],
            "missingModels": {model.name: model.failure.plain() for model in status.models if model.failure},
            "front": [member.plain() for member in exact_front(state)],
        } | ({"latency": status.latency.plain()} if status.latency else {})

    def contents(self, state: SearchState) -> str:
        status = summarise_search(state)
        return f"{status.trained + status.cached} results, {status.front_size} on the front"

    def models_standing(self, state: SearchState) -> str:
        models = [f"{each.name} is {each.failure or each.phase}" for each in summarise_search(state).models]
        return "; ".join(models) or "add an entry to spec.models"

    def conclude(self, console: Console, state: SearchState, outcome: dict[str, Any]) -> str:
        if outcome["front"]:
            print_front(console, state)
        status = summarise_search(state)
        for line in status.advice or ():
            console.print(printable(line), soft_wrap=True)
        for model in status.models:
            if remark := model.warning or (state.phase is Phase.SUCCEEDED and model.failure):
                console.print(printable(f"Model {model.name}: {remark}"), soft_wrap=True)
        return f" Trained {outcome['trained']}, reused {outcome['cached']}, failed {outcome['failed']}."


def print_front(console: Console, state: SearchState) -> None:
    front, metric = exact_front(state), state.metric
    if not front or not state.dataset:
        console.print("No candidate has a result yet.")
        return
    rows = [_row(member, metric) for member in front]
    headings = [heading for heading in rows[0] if any(row[heading] is not None for row in rows)]
    print_table(console, headings, ([row[each] if row[each] is not None else "" for each in headings] for row in rows))
    baseline = state.dataset.baseline(metric)
    console.print(f"* epsilon shortlist. Always answering the most common class scores {baseline:.2%}.", soft_wrap=True)
    if front[-1].accuracy <= baseline:
        console.print("No network beats that. Check the labels, or train for longer.", soft_wrap=True)


def _row(member: FrontMember, metric: Metric) -> dict[str, object]:
    return {
        "id": member.id + (" *" if member.shortlisted else ""),
        "blocks" if member.architecture.blocks else "variables": member.architecture,
        "FLOPs": format_flops(member.flops),
        "parameters": f"{member.parameters:,}",
        "predicted latency": None if member.latency_ms is None else format_latency(member.latency_ms),
        "in int8": None if member.int8_latency_ms is None else format_latency(member.int8_latency_ms),
        "MB": member.megabytes and f"{member.megabytes:.2f}",
        f"validation {metric}": f"{member.accuracy:.2%}",
        "epochs": member.epochs,
        "trainer image": member.image,
    }


def _describe(dataset: Dataset) -> None:
    for line in dataset.describe():
        say(line)
    if dataset.skipped:
        say("\n  ".join([f"Skipped {dataset.skipped:,}:", *dataset.skipped_files[:10]]))
    for note in dataset.notes:
        say(note)


def _outcome(candidate: Candidate) -> str:
    if result := candidate.result:
        pace = f"{result.epochs} epochs in {result.train_seconds:.0f} s"
        return f"{format_flops(result.flops)} FLOPs, validation {result.accuracy:.2%}, {pace}"
    if candidate.short and not candidate.failure:
        return f"pruned, after its short trial scored {candidate.short.accuracy:.2%}"
    return f"failed: {candidate.failure}"
