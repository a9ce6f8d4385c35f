"""mocnn compare: says whether a new model is better than an old one."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mocnn.cli.console import print_table, say, stdout
from mocnn.cli.layout_options import with_layout
from mocnn.library.tables import points

if TYPE_CHECKING:
    from mocnn.library.comparison import AnyComparison

_ROWS_SHOWN = 20


@click.command()
@click.argument("old", type=click.Path(exists=True, path_type=Path))
@click.argument("new", type=click.Path(exists=True, path_type=Path))
@click.argument("source")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object, with every image that became wrong.")
@with_layout
def compare(old: Path, new: Path, source: str, as_json: bool, layout: dict[str, Any]) -> None:
    """Score two models on the labelled images that neither has seen. Each is a fetched folder or its ONNX file."""
    from mocnn.library import comparison  # slow to import

    found = comparison.compare(old, new, source, layout)
    for line in (*found.notes, *(f"Skipped {each}" for each in found.skipped)):
        say(line)
    if as_json:
        click.echo(found.model_dump_json(indent=2))
    else:
        _print(found)


def _print(found: "AnyComparison") -> None:
    low, high = found.interval
    verdict = "better" if low > 0 else "worse" if high < 0 else "not clearly better or worse"
    gain = points(found.difference)
    click.echo(found.headline())
    click.echo(f"The new one is {verdict}: {gain} points (95% interval: {points(low)} to {points(high)}).\n")
    print_table(stdout, *found.class_table())
    header, rows = found.mistake_table()
    click.echo(f"\nImages that became right: {found.became_right:,}. Images that became wrong: {len(rows):,}.")
    if rows:
        print_table(stdout, header, rows[:_ROWS_SHOWN])
    if len(rows) > _ROWS_SHOWN:
        click.echo(f"These are the {_ROWS_SHOWN} most confident. --json lists all.")
