"""A search's front as a table of 100 columns at most."""

import io
import textwrap
from collections.abc import Iterator

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table

from mocnn.api.latency import format_latency
from mocnn.api.search_status import FrontMember
from mocnn.api.text import printable
from mocnn.api.training import Metric
from mocnn.documents.dataset import Dataset, baseline_name
from mocnn.kinds.search.front import exact_front
from mocnn.kinds.search.state import SearchState
from mocnn.library.views.words import counted, network_name, percent, rounded, short_name, span, validation_interval

WIDTH = 100
_NETWORK = "network"
_SCORES: dict[Metric, str] = {
    "accuracy": "Accuracy is on {}; the range is its 95% interval.",
    "balancedAccuracy": "Accuracy is balanced accuracy, and is on {}; the range is its 95% interval.",
    "meanAveragePrecision": "mAP is mean average precision, and is on {}; the range is a rough 95% interval.",
}


def format_front(state: SearchState) -> str:
    front, dataset = exact_front(state), state.dataset
    if not front or not dataset:
        return "No network has been trained yet."
    rows = [_row(member, state, dataset) for member in front]
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        # Only the network's name wraps: an id that is cut short can't be pasted.
        side: JustifyMethod = "left" if heading in ("id", _NETWORK) else "right"
        table.add_column(heading, justify=side, no_wrap=heading != _NETWORK, overflow="fold")
    for row in rows:
        table.add_row(*(printable(row[heading]) for heading in headings))
    text = io.StringIO()
    Console(file=text, width=WIDTH, markup=False, emoji=False, color_system=None, force_jupyter=False).print(table)
    notes = [textwrap.fill(printable(note), WIDTH, break_on_hyphens=False) for note in _notes(front, state, dataset)]
    return "\n".join([*map(str.rstrip, text.getvalue().splitlines()), "", *notes])


def _row(member: FrontMember, state: SearchState, dataset: Dataset) -> dict[str, str]:
    cost = state.spec.search.cost
    return {
        "id": member.id + (" *" if member.shortlisted else ""),
        _NETWORK: network_name(state.spec.space.family, member.architecture),
        short_name(state.metric): percent(member.accuracy, dataset.size("validation")),
        "range": span(*validation_interval(member.accuracy, dataset, state.metric)),
        "FLOPs": rounded(member.flops),
        # The times need its room, and the file's size says as much.
        "weights": rounded(member.parameters) if cost == "parameters" or not state.spec.is_timed else "",
        "file": f"{rounded(member.megabytes * 1e6)}B" if member.megabytes else "",
        "time": _predicted(member.latency_ms),
        "in int8": _predicted(member.int8_latency_ms),
    }


def _predicted(milliseconds: float | None) -> str:
    return format_latency(float(f"{milliseconds:.2g}")) if milliseconds else ""


def _notes(front: list[FrontMember], state: SearchState, dataset: Dataset) -> Iterator[str]:
    images, baseline = dataset.size("validation"), dataset.baseline(state.metric)
    yield (
        f"{_SCORES[state.metric].format(counted(images, 'validation image'))} It is optimistic, as the search chose "
        f"by it. {baseline_name(state.metric)} scores {percent(baseline, images)}."
    )
    timed = " The time for one image is predicted." if any(member.latency_ms for member in front) else ""
    yield f"FLOPs are multiply-adds for one image.{timed} * marks a shortlist without near ties."
    for image in dict.fromkeys(member.image for member in front if member.image):
        yield f"The trainer image {image} gave {', '.join(each.id for each in front if each.image == image)}."
    ready = state.ready_models().items()
    if sources := [f"{name} is {each.card.architecture.id}" for name, each in ready if each.card.architecture]:
        yield f"Models: {', '.join(sources)}."
    if front[-1].accuracy <= baseline:
        rival = baseline_name(state.metric).lower().removeprefix("always answering ")
        yield f"No network beats {rival}. Check the labels, or train for longer."
