"""mocnn upload: sends a dataset to the cluster's bucket."""

import hashlib
import re
import tarfile
import tempfile
import zipfile
from pathlib import Path

import click
from rich.filesize import decimal

from mocnn.api.errors import InputError
from mocnn.cli.console import say
from mocnn.cli.target import Place, with_place
from mocnn.images.folder import LABELS_FILE, check_limits, is_image, is_volume, walk
from mocnn.store import keys


@click.command()
@click.argument("dataset", type=click.Path(exists=True, path_type=Path))
@with_place
def upload(dataset: Path, place: Place) -> None:
    """Put a folder, zip or tar of images, or a model's .py file, in the cluster's bucket, and print its URL."""
    is_code = dataset.suffix == ".py" and dataset.is_file()
    if dataset.is_file() and not (is_code or zipfile.is_zipfile(dataset) or tarfile.is_tarfile(dataset)):
        raise InputError("InvalidDataset", f"{dataset} is neither a folder nor a whole zip or tar file.")
    with place.connect() as (_, _, store), tempfile.TemporaryDirectory() as scratch:
        archive = pack(dataset, Path(scratch)) if dataset.is_dir() else dataset
        with archive.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        # Named by content, so that no upload replaces the data of a search that is running.
        key = f"{keys.UPLOADS}/{content}/{re.sub(r'[^A-Za-z0-9.]+', '-', archive.name)}"
        field = "spec.space.model, with :FUNCTION after it" if is_code else "spec.dataset.source"
        say(f"Uploading {decimal(archive.stat().st_size)}. Use this as {field}:")
        store.upload(key, archive)
        click.echo(store.url(key))


def pack(folder: Path, scratch: Path) -> Path:
    """One object uploads far faster than many. Only images and labels go in: nothing else leaves this machine."""
    names: list[str] = []
    others: list[str] = []
    for name in walk(folder):
        belongs = name.endswith("/") or is_image(name) or is_volume(name) or Path(name).name.casefold() == LABELS_FILE
        (names if belongs else others).append(name)
    if others:
        say(f"Leaving out {len(others):,} files with no image extension, such as {others[0]}.")
    if not any(is_image(name) or is_volume(name) for name in names):
        raise InputError("InvalidDataset", f"{folder} holds no images.")
    check_limits(len(names), sum((folder / name).stat().st_size for name in names if (folder / name).is_file()))
    path = scratch / f"{folder.resolve().name}.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            # With no date, the same files give the same bytes. A broken link goes in empty, to be reported as skipped.
            member = zipfile.ZipInfo(name.encode(errors="backslashreplace").decode())
            archive.writestr(member, (folder / name).read_bytes() if (folder / name).is_file() else b"")
    return path
