"""mocnn report: writes a resource's HTML page."""

from pathlib import Path

import click

from mocnn.cli.console import say
from mocnn.cli.target import with_state
from mocnn.engine.state import State
from mocnn.store import Store


@click.command()
@with_state
@click.option(
    "-o", "--output", default="report.html", type=click.Path(dir_okay=False, path_type=Path), show_default=True
)
def report(store: Store, state: State, output: Path) -> None:
    """Write one self-contained HTML page about a search or a federation, finished or not."""
    from mocnn.report import render  # plotly is slow to import

    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(render(state), encoding="utf-8")
    say(f"Wrote {output}.")
