"""mocnn report: writes a resource's HTML page."""

from pathlib import Path

import click

from mocnn.api.errors import InputError
from mocnn.cli.console import say
from mocnn.cli.target import with_state
from mocnn.engine.state import State
from mocnn.store import Store


@click.command()
@with_state
@click.option(
    "-o",
    "--output",
    default="report.html",
    type=click.Path(dir_okay=False, path_type=Path),
    show_default=True,
    help="The file to write. It may be an earlier report.",
)
@click.option("--no-pictures", is_flag=True, help="Leave out your images and the names of your files.")
@click.option("--force", is_flag=True, help="Replace the file even if it is not a report.")
def report(store: Store, state: State, output: Path, no_pictures: bool, force: bool) -> None:
    """Write an HTML page about a search or a federation.

    It may be finished or not. The page is one file, and works offline.
    """
    from mocnn.report import is_replaceable, render  # plotly is slow to import

    if not (force or is_replaceable(output)):
        raise InputError("OutputExists", f"{output} exists and is not a report. Use --force, or another --output.")
    page = render(state, pictures_from=None if no_pictures else store)
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(page, encoding="utf-8")
    say(f"Wrote {output}.")
