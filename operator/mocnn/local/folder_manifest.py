"""Writes the manifest that `mocnn run FOLDER` runs."""

import re
import tarfile
import zipfile
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from pydantic.alias_generators import to_camel
from pydantic_core import to_jsonable_python

from mocnn.api import GROUP, VERSION
from mocnn.api.errors import InputError

DEFAULT_TIME_LIMIT = "15m"
_SOURCES = "unlabelled", "unknown"

Models = Sequence[Mapping[str, Any]]


def is_dataset(path: Path) -> bool:
    """As opposed to a manifest."""
    return path.is_dir() or (path.is_file() and (zipfile.is_zipfile(path) or tarfile.is_tarfile(path)))


def manifest_for(
    source: Path, output: Path, time_limit: str | None, dataset: dict[str, Any], models: Models | None
) -> Path:
    """Returns the source if it is a manifest, and otherwise writes one."""
    if is_dataset(source):
        return _write_manifest(source, output, time_limit, dataset, models)
    if dataset or models is not None:
        what, field = ("the dataset", "dataset") if dataset else ("the model", "models")
        raise InputError("InvalidSpec", f"Options about {what} go with a folder. In a manifest, set spec.{field}.")
    return source


def _write_manifest(
    source: Path, output: Path, time_limit: str | None, dataset: dict[str, Any], models: Models | None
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
            "dataset": {"source": str(source)} | _settings(dataset),
            "timeLimit": time_limit or DEFAULT_TIME_LIMIT,
        },
    }
    if models is not None:
        manifest["spec"]["models"] = [_settings(each) for each in models]
    content = yaml.safe_dump(manifest, sort_keys=False, allow_unicode=True).encode()
    paths = (output / ("search.yaml" if number == 1 else f"search-{number}.yaml") for number in count(1))
    path = next(path for path in paths if not path.exists() or path.read_bytes() == content)
    output.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def _settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """A path in a manifest starts from the manifest's folder, so these are made absolute."""
    paths = {name: Path(value).resolve() for name in _SOURCES if (value := given.get(name)) and "://" not in str(value)}
    return {
        to_camel(name) if "_" in name else name: to_jsonable_python(value) for name, value in {**given, **paths}.items()
    }
