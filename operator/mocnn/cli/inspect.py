"""mocnn inspect and mocnn files: show how a source is read, and where each of its files went."""

import csv
import json
import logging
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from mocnn.api.dataset import DatasetSpec
from mocnn.api.errors import InputError
from mocnn.api.text import printable
from mocnn.cli.console import print_table, stdout
from mocnn.cli.layout_options import with_layout
from mocnn.cli.spreadsheet import as_text
from mocnn.cli.target import with_state
from mocnn.datasets.collection import as_yaml
from mocnn.datasets.listing import Listed, read_listing
from mocnn.documents.dataset import SPLITS, Dataset
from mocnn.engine.state import State
from mocnn.images import is_image, is_volume
from mocnn.library.sources import dataset_spec, spec_of
from mocnn.local.manifest import load_manifest
from mocnn.local.source import resolve
from mocnn.store import DirectoryStore, Store

_SKIPPED_SHOWN = 20


@click.command()
@click.argument("source")
@click.option("--site", help="Which site's dataset to read, of a federation's manifest.")
@click.option("--files", "as_files", is_flag=True, help="Print each file's class and split, as CSV.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@with_layout
def inspect(source: str, site: str | None, as_files: bool, as_json: bool, layout: dict[str, Any]) -> None:
    """Show the layout, classes and splits of SOURCE: a folder, an archive, a URL or a manifest. It trains nothing."""
    # Slow to import, and few commands need them.
    from mocnn.datasets.layouts.layout import collect
    from mocnn.datasets.prepare import prepare_collection
    from mocnn.datasets.sources.files import open_files
    from mocnn.datasets.sources.source import labelled_files
    from mocnn.datasets.workspace import temporary_workspace

    logging.basicConfig(format="%(message)s")
    logging.getLogger("mocnn.datasets").setLevel(logging.INFO)  # its progress
    with temporary_workspace() as workspace, ExitStack() as stack:
        spec, whole = _dataset_of(source, site, workspace.scratch)
        spec = dataset_spec(spec.given() | layout)
        if spec.source.startswith("builtin:"):
            collection = stack.enter_context(labelled_files(spec))
        elif _holds_volumes((opened := open_files(spec, workspace, stack)).paths):
            from mocnn.cli.inspect_volumes import check_volumes, list_volumes, print_volumes

            inventory = check_volumes(opened, spec, workspace)
            if as_files:
                _print_files(list_volumes(inventory), as_json)
            else:
                print_volumes(inventory, as_json)
            return
        else:
            collection = collect(opened, spec, whole=whole, is_private=not whole)
        store = DirectoryStore(workspace.scratch / "store")
        dataset = prepare_collection(collection, spec, workspace, store, whole=whole)
        found = collection.layout.plain() if collection.layout else {}
        if as_files:
            _print_files(read_listing(store, dataset) or [], as_json)
        elif as_json:
            shown = {"classes", "counts", "skipped", "skipped_files", "notes", "window", "scenes"}
            shown |= {"multi_label", "sizes"} if dataset.multi_label else set()
            summary = dataset.model_dump(mode="json", include=shown, exclude_none=True)
            click.echo(json.dumps(summary | ({"layout": found} if found else {}), indent=2))
        else:
            if found:
                click.echo(printable(f"The layout, as settings under `dataset`:\n{as_yaml(found)}\n"))
            _print_dataset(dataset)


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@with_state
def files(store: Store, state: State, as_json: bool) -> None:
    """List each file of a search's dataset with its class and split, as CSV."""
    dataset: Dataset | None = getattr(state, "dataset", None)
    listing = read_listing(store, dataset) if dataset else None
    if listing is None:
        raise InputError(
            "FilesNotListed",
            f"The store has no file names for {state.name}. It has them once a search has prepared its dataset, and "
            "until that is pruned, but not for a federation or a search that release 0.1.0 began. For a source, see "
            "`mocnn inspect --files`.",
        )
    _print_files(listing, as_json)


def _dataset_of(source: str, site: str | None, scratch: Path) -> tuple[DatasetSpec, bool]:
    """With its path resolved, and whether it is whole, or one site's part."""
    if not source.casefold().endswith((".yaml", ".yml", ".json")) or os.path.isdir(source):  # noqa: PTH112
        return spec_of(source, {}, scratch), True
    manifest = Path(source)
    if not manifest.is_file():
        raise InputError("SourceNotFound", f"{manifest} does not exist.")
    resource = load_manifest(manifest)
    datasets = resource.spec.datasets()
    sites = {each.name: each.dataset for each in getattr(resource.spec, "sites", None) or ()}
    chosen = [(field, spec) for field, spec in datasets.items() if not site or spec is sites.get(site)]
    if len(chosen) != 1:
        names = ", ".join(name for name, spec in sites.items() if spec) or "none"
        raise InputError("InvalidSpec", f"Choose with --site one of the sites that have a dataset: {names}.")
    ((field, spec),) = chosen
    resolve(spec, field, manifest, scratch)
    return spec, not any(spec is each for each in sites.values())


def _holds_volumes(paths: list[str]) -> bool:
    """Volumes may have previews beside them, and images a stray volume."""
    volumes = [path.casefold() for path in paths if is_volume(path)]
    return bool(volumes) and (any("imagestr/" in path for path in volumes) or not any(map(is_image, paths)))


def _print_dataset(dataset: Dataset) -> None:
    counts = [dataset.counts[split] for split in SPLITS]
    totals = ("(images)" if dataset.multi_label else "(all)", *map(dataset.size, SPLITS))
    print_table(stdout, ["class", *SPLITS], [*zip(dataset.classes, *counts, strict=True), totals])
    lines = [f"Scenes: {', '.join(f'{count:,} {split}' for split, count in (dataset.scenes or {}).items())}."]
    lines += (f"Note: {note}" for note in dataset.notes)
    if dataset.window:
        lines.append(f"Note: Values from {dataset.window[0]:g} to {dataset.window[1]:g} are scaled to 8 bits.")
    lines += (f"Skipped {entry}" for entry in dataset.skipped_files[:_SKIPPED_SHOWN])
    if dataset.skipped > _SKIPPED_SHOWN:
        lines.append(f"Skipped {dataset.skipped - _SKIPPED_SHOWN:,} more.")
    for line in lines:
        click.echo(printable(line))


def _print_files(listing: list[Listed], as_json: bool) -> None:
    listing.sort()
    if as_json:
        click.echo(json.dumps([each._asdict() for each in listing], indent=2))
        return
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(Listed._fields)
    writer.writerows(map(as_text, each) for each in listing)
