"""mocnn inspect, for a source of volumes."""

import json
from typing import Any

import click

from mocnn.api.dataset import DatasetSpec
from mocnn.api.text import printable
from mocnn.cli.console import print_table, stdout
from mocnn.datasets.listing import Listed
from mocnn.datasets.sources.files import Files
from mocnn.datasets.workspace import Workspace
from mocnn.documents.dataset import SPLITS
from mocnn.volumes.inventory import Inventory, Item, take_inventory

_KINDS = ("healthy", "labelled")


def check_volumes(files: Files[Any], spec: DatasetSpec, workspace: Workspace) -> Inventory:
    """As a site would. Its own median spacing stands in for the one that all sites agree on."""
    inventory = take_inventory(files, spec, workspace)
    for item in inventory.items:
        item.grid_at(inventory.spacing)
    return inventory


def list_volumes(inventory: Inventory) -> list[Listed]:
    kept = [(inventory.by_digest[digest], split) for split in SPLITS for digest in inventory.splits[split]]
    copies = [(item, "copy") for item in inventory.copies]
    return [Listed(path, _kind(item), split) for item, split in (*kept, *copies) for path in item.case.images]


def print_volumes(inventory: Inventory, as_json: bool) -> None:
    kinds = {split: [_kind(inventory.by_digest[digest]) for digest in inventory.splits[split]] for split in SPLITS}
    counts = {kind: {split: kinds[split].count(kind) for split in SPLITS} for kind in _KINDS}
    copies = [item.case.images[0] for item in inventory.copies]
    if as_json:
        facts = {"labels": inventory.labels, "shape": inventory.shape, "spacing": inventory.spacing}
        click.echo(json.dumps(facts | {"counts": counts, "skipped": len(copies), "skippedFiles": copies}, indent=2))
        return
    print_table(stdout, ["volumes", *SPLITS], [(kind, *by_split.values()) for kind, by_split in counts.items()])
    channels, *sides = inventory.shape
    click.echo(f"Labels: {', '.join(map(str, inventory.labels))}\nChannels: {channels}")
    click.echo(f"Median shape: {' x '.join(map(str, sides))}")
    click.echo(f"Median spacing: {' x '.join(f'{step:.3g}' for step in inventory.spacing)} mm")
    for path in copies:
        click.echo(printable(f"Skipped {path}: a copy of another volume"))


def _kind(item: Item) -> str:
    return "labelled" if any(item.labels) else "healthy"
