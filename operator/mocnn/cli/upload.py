"""mocnn upload: sends a dataset to the cluster's bucket."""

import hashlib
import re
import tarfile
import tempfile
import zipfile
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import click
from rich.filesize import decimal
from rich.progress import DownloadColumn, Progress, TransferSpeedColumn

from mocnn.api.dataset import DatasetSpec
from mocnn.api.errors import InputError
from mocnn.api.text import some
from mocnn.cli.console import say, stderr
from mocnn.cli.layout_options import with_layout
from mocnn.cli.target import Place, with_place
from mocnn.datasets.classes import list_classes
from mocnn.datasets.decoding import check_skipped
from mocnn.datasets.layouts.layout import collect
from mocnn.datasets.layouts.patterns import matcher
from mocnn.datasets.sources.files import NOT_UTF8, open_files, tidy_path
from mocnn.datasets.workspace import temporary_workspace
from mocnn.images.folder import LABELS_FILE, check_limits, is_image, is_volume, walk
from mocnn.store import keys


@click.command()
@click.argument("dataset", type=click.Path(exists=True, path_type=Path))
@with_layout
@with_place
def upload(dataset: Path, layout: dict[str, Any], place: Place) -> None:
    """Put a folder, zip or tar of images, or a model's .py file, in the cluster's bucket, and print its URL.

    A dataset's layout is checked first. Give the settings that it needs here, and again under spec.dataset.
    """
    is_code = dataset.suffix == ".py" and dataset.is_file()
    if dataset.is_file() and not (is_code or zipfile.is_zipfile(dataset) or tarfile.is_tarfile(dataset)):
        raise InputError("InvalidDataset", f"{dataset} is neither a folder nor a whole zip or tar file.")
    spec = DatasetSpec(source=str(dataset), **layout)
    tables = [] if is_code else check_layout(spec)
    with place.connect() as (_, _, store), tempfile.TemporaryDirectory() as scratch:
        archive = pack(dataset, Path(scratch), tables, spec.exclude or []) if dataset.is_dir() else dataset
        with archive.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        # Named by content, so that no upload replaces the data of a search that is running.
        key = f"{keys.UPLOADS}/{content}/{re.sub(r'[^A-Za-z0-9.]+', '-', archive.name)}"
        field = "spec.space.model, with :FUNCTION after it" if is_code else "spec.dataset.source"
        size = archive.stat().st_size
        say(f"Uploading {decimal(size)}. Use this as {field}:")
        columns = (*Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn())
        with Progress(*columns, console=stderr, transient=True) as bar:
            store.upload(key, archive, partial(bar.advance, bar.add_task("Uploading", total=size)))
        click.echo(store.url(key))


def check_layout(spec: DatasetSpec) -> list[str]:
    """Says what the classes are, or refuses. Returns the tables that hold the labels."""
    with temporary_workspace() as workspace, ExitStack() as stack:
        files = open_files(spec, workspace, stack)
        if any(map(is_volume, files.paths)):
            return [path for path in files.paths if path.casefold().endswith((LABELS_FILE, "dataset.json"))]
        collection = collect(files, spec)
    check_skipped(collection, len(collection.samples) + len(collection.skipped))
    classes = list_classes(collection.samples, whole=False)  # it may be one site's part
    say(f"{len(collection.samples):,} images of {len(classes):,} classes: {some(classes, 30)}.")
    for note in collection.notes:
        say(note)
    return collection.tables


def pack(folder: Path, scratch: Path, tables: Collection[str] = (), exclude: Sequence[str] = ()) -> Path:
    """One object uploads far faster than many. Only images and these tables go in: nothing else leaves this machine."""
    is_excluded = matcher([*exclude])
    names: list[str] = []
    others: list[str] = []
    for name in walk(folder):
        path = tidy_path(name) or name
        if is_excluded(path):
            continue
        belongs = name.endswith("/") or is_image(name) or is_volume(name) or path in tables
        (names if belongs else others).append(name)
    if others:
        say(f"Leaving out {len(others):,} files that are neither images nor their labels, such as {others[0]}.")
    check_limits(len(names), sum((folder / name).stat().st_size for name in names if (folder / name).is_file()))
    archive_path = scratch / f"{folder.resolve().name}.zip"
    with zipfile.ZipFile(archive_path, "w") as archive:
        for name in names:
            # With no date, the same files give the same bytes. A broken link goes in empty, to be reported as skipped.
            member = zipfile.ZipInfo(name.encode(errors="backslashreplace").decode().replace(NOT_UTF8, "%"))
            archive.writestr(member, (folder / name).read_bytes() if (folder / name).is_file() else b"")
    return archive_path
