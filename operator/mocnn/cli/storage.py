"""mocnn list and prune: show what a store holds, and free space in it."""

from collections import defaultdict
from pathlib import Path

import click
from rich.filesize import decimal

from mocnn.api.text import printable
from mocnn.cli.console import print_table, say, stdout
from mocnn.cli.target import Place, with_place
from mocnn.engine.prune import prunable
from mocnn.engine.state import State
from mocnn.engine.stored import scan
from mocnn.library.views import view_of
from mocnn.local.liveness import STOPPED, as_it_stands
from mocnn.store import DirectoryStore

_FOLDER = click.argument("folder", required=False, type=click.Path(path_type=Path))


@click.command("list")
@_FOLDER
@with_place
def list_searches(folder: Path | None, place: Place) -> None:
    """List the searches and federations in the cluster's bucket, deleted ones too, or in an output folder."""
    rows, notes = [], []
    with place.store(folder) as store:
        for found in scan(store):
            if found.state:
                state = as_it_stands(store, found.state) if isinstance(store, DirectoryStore) else found.state
                rows.append((state.created, _row(state)))
                notes += [f"{state.name} ({state.uid}): {STOPPED.message}"] if state.cause == STOPPED else []
            else:
                say(f"Skipping {found.uid}: {found.damage} `mocnn prune --search {found.uid}` removes it.")
    header = ("name", "uid", "created", "phase", "holds", "models")
    print_table(stdout, header, (row for _, row in sorted(rows)))
    for note in notes:
        say(note)


def _row(state: State) -> tuple[str, ...]:
    created, models = f"{state.created:%Y-%m-%d %H:%M}", " ".join(state.ready_models())
    return state.name, state.uid, created, state.phase, view_of(state).contents(state), models


@click.command()
@_FOLDER
@click.option("--search", "named", multiple=True, metavar="NAME|UID", help="Also remove this search and its results.")
@click.option("--yes", is_flag=True, help="Remove it. Without this, only show what would go.")
@with_place
def prune(folder: Path | None, named: tuple[str, ...], yes: bool, place: Place) -> None:
    """Free the space of checkpoints, prepared arrays and weights that no search needs."""
    with place.for_pruning(folder, named) as (store, exists):
        entries = prunable(store, named, exists, warn=say)
        sizes: dict[str, int] = defaultdict(int)
        for entry in entries:
            sizes[entry.key.rpartition("/")[0]] += entry.size
        for name, size in sizes.items():
            click.echo(f"{decimal(size):>10}  {printable(name)}/")
        if yes:
            for entry in entries:
                store.delete(entry.key)
    total = decimal(sum(sizes.values()))
    say(f"Removed {total}." if yes else f"This would remove {total}. Add --yes to go ahead.")
