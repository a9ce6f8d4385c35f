"""A user's own networks, built by one Python function. Only the trainer ever imports it."""

import hashlib
import importlib.util
import re
from pathlib import Path

from mocnn.api.base import digest
from mocnn.api.network import Architecture
from mocnn.api.space import Space
from mocnn.families.base import Family


class Custom(Family):
    """Its variables are that function's arguments, and its costs are measured."""

    name = "custom"
    network = "mocnn_trainer.families.custom:build"
    fetch = "mocnn_trainer.families.custom:fetch"
    space_fields = required_fields = ("model", "variables")
    runs_users_code = True

    def asset_names(self, space: Space) -> list[str]:
        return [space.model] if space.model else []

    def asset_name(self, architecture: Architecture | None, model: str | None) -> str | None:
        return model


def package_digest(model: str) -> str | None:
    """It covers the Python files of the model's top-level package, and is None if that is not installed."""
    package = re.split("[.:]", model)[0]
    if not package or not (found := importlib.util.find_spec(package)):
        return None
    folders = found.submodule_search_locations
    files = [file for each in folders for file in Path(each).rglob("*.py")] if folders else [Path(str(found.origin))]
    return digest(model, [hashlib.sha256(file.read_bytes()).hexdigest() for file in sorted(files) if file.is_file()])
