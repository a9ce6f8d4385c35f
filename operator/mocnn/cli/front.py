"""mocnn front: prints a search's Pareto front."""

import csv
import json
import sys

import click

from mocnn.api.errors import InputError
from mocnn.cli.console import say
from mocnn.cli.target import with_state
from mocnn.engine import State
from mocnn.kinds.search.front import exact_front
from mocnn.kinds.search.state import SearchState
from mocnn.library.views.front import format_front
from mocnn.library.views.words import metric_field
from mocnn.local.liveness import STOPPED
from mocnn.store import Store


@click.command()
@with_state
@click.option("--format", "style", type=click.Choice(["table", "csv", "json"]), default="table")
@click.option("--csv", "as_csv", is_flag=True, help="Short for --format csv.")
@click.option("--json", "as_json", is_flag=True, help="Short for --format json.")
def front(store: Store, state: State, style: str, as_csv: bool, as_json: bool) -> None:
    """Print the most accurate network at each cost. TARGET is an output folder, or a search's name in the cluster."""
    if not isinstance(state, SearchState):
        raise InputError("NoFront", f"{state.name} is a {state.kind}, which has no front. Try `mocnn report`.")
    members, metric = exact_front(state), metric_field(state.metric)
    if as_json or style == "json":
        click.echo(json.dumps([member.plain() | {"split": "validation"} | metric for member in members], indent=2))
    elif as_csv or style == "csv":
        timed = ["latencyMs"] if state.spec.is_timed else []
        images = ["image"] if any(member.image for member in members) else []
        columns = [
            "validationAccuracy",
            "flops",
            "parameters",
            *timed,
            "epochs",
            "trainSeconds",
            "shortlisted",
            *images,
            "megabytes",
            *metric,
        ]
        table = csv.DictWriter(sys.stdout, ["id", "architecture", *columns], extrasaction="ignore", lineterminator="\n")
        table.writeheader()
        for each in members:
            shape = str(each.architecture).replace("×", "x")  # ASCII, which a spreadsheet can't misread
            table.writerow(each.plain() | metric | {"architecture": shape, "validationAccuracy": each.accuracy})
    else:
        click.echo(format_front(state))
    if state.cause == STOPPED:
        say(STOPPED.message)
