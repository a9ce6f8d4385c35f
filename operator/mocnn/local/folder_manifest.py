"""Writes the manifest that `mocnn run FOLDER` runs."""

import re
import tarfile
import zipfile
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from pydantic.alias_generators import to_camel

from mocnn.api import GROUP, VERSION
from mocnn.api.errors import InputError

DEFAULT_TIME_LIMIT = "15m"


def is_dataset(path: Path) -> bool:
    """As opposed to a manifest."""
    return path.is_dir() or (path.is_file() and (zipfile.is_zipfile(path) or tarfile.is_tarfile(path)))


def write_manifest(
    source: Path, output: Path, time_limit: str | None, layout: dict[str, Any], pick: dict[str, Any]
) -> Path:
    """Into the output folder, beside any that differs: the user may have edited that one."""
    source = source.resolve()
    if output.resolve().is_relative_to(source):
        raise InputError("InvalidSpec", f"--output lies inside the dataset, {source}. Choose a folder outside it.")
    name = "-".join(re.findall("[a-z0-9]+", source.name.partition(".")[0].lower()))[:40].strip("-") or "photos"
    manifest: dict[str, Any] = {
        "apiVersion": f"{GROUP}/{VERSION}",
        "kind": "ArchitectureSearch",
        "metadata": {"name": name},
        "spec": {
            "dataset": {"source": str(source)} | {to_camel(name): value for name, value in layout.items()},
            "timeLimit": time_limit or DEFAULT_TIME_LIMIT,
        },
    }
    if pick:
        manifest["spec"]["models"] = [{"name": "best"} | {to_camel(name): value for name, value in pick.items()}]
    content = yaml.safe_dump(manifest, sort_keys=False, allow_unicode=True).encode()
    paths = (output / ("search.yaml" if number == 1 else f"search-{number}.yaml") for number in count(1))
    path = next(path for path in paths if not path.exists() or path.read_bytes() == content)
    output.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path
