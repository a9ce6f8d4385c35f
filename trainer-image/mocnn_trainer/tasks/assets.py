"""The entry point of the FetchAssets task."""

from pathlib import Path
from pkgutil import resolve_name

from mocnn.documents.assets import Asset, Assets
from mocnn.families.base import FAMILIES
from mocnn.tasks.assets import FetchAssets
from mocnn_trainer.context import Context


def run(task: FetchAssets, context: Context) -> Assets:
    fetch = resolve_name(str(FAMILIES[task.family].fetch))
    return Assets(files={name: fetch(name, context) for name in task.names})


def asset_file(asset: Asset | None, context: Context) -> Path | None:
    """Returns a file to read the asset from, if the store holds it."""
    if not asset or not asset.key:
        return None
    return context.fetch_whole(asset.key, lambda found: asset.matches(found.sha256))
