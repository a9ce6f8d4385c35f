"""mocnn labels: lists the images whose labels may be wrong."""

import csv
import json
import sys

import click

from mocnn.cli.console import say
from mocnn.cli.spreadsheet import as_text
from mocnn.cli.target import with_state
from mocnn.documents.suspects import Suspect
from mocnn.engine import State
from mocnn.kinds.search.labels import suspects_of, unchecked_images
from mocnn.store import Store


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@with_state
def labels(store: Store, state: State, as_json: bool) -> None:
    """List the labels that may be wrong, the likeliest first, as CSV.

    Where an image has several labels, a row doubts one class. Its label or its answer is then `no` and that class.
    """
    rows = [each.model_dump() for each in suspects_of(state, store).images]
    if unchecked := unchecked_images(state):
        say(f"The check ran out of time, with {unchecked:,} images unchecked.")
    if as_json:
        click.echo(json.dumps(rows, indent=2))
        return
    table = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    table.writerow(field.alias for field in Suspect.model_fields.values())
    table.writerows([as_text(cell) if isinstance(cell, str) else cell for cell in row.values()] for row in rows)
