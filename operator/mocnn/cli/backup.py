"""mocnn backup and restore: copy a namespace's bucket to a folder, and back."""

from collections.abc import Iterable
from pathlib import Path

import click
from rich.filesize import decimal

from mocnn.cli.console import say, stderr
from mocnn.cli.target import Place, with_place
from mocnn.engine import backup
from mocnn.local.output import output_folder
from mocnn.store import DirectoryStore, Entry, keys


@click.command("backup")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@with_place
def back_up(folder: Path, place: Place) -> None:
    """Copy the searches, results, models and uploads in the cluster's bucket to FOLDER. A repeat adds what is new."""
    with place.connect() as (_, _, bucket):
        (folder / keys.RESOURCES).mkdir(parents=True, exist_ok=True)
        _follow(backup.back_up(bucket, DirectoryStore(folder), warn=say))


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@with_place
def restore(folder: Path, place: Place) -> None:
    """Copy a backup to the cluster's bucket. It adds what is missing, and replaces only damaged states."""
    source = output_folder(folder)
    with place.connect() as (_, _, bucket):
        _follow(backup.restore(source, bucket, warn=say))


def _follow(copied: Iterable[Entry]) -> None:
    count = size = 0
    with stderr.status("Listing") as status:
        for entry in copied:
            count, size = count + 1, size + entry.size
            status.update(f"Copied {count:,} objects, {decimal(size)}")
    say(f"Copied {count:,} objects, {decimal(size)}.")
