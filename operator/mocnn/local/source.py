"""Resolves a dataset's source on this machine, and notices when it has changed."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mocnn.api.dataset import REMOTE_SOURCE, SOURCE_FORMS, DatasetSpec
from mocnn.api.errors import InputError
from mocnn.api.family import code_file
from mocnn.families.custom import package_digest
from mocnn.images import walk
from mocnn.store import S3Settings, S3Store


def resolve(dataset: DatasetSpec, field: str, manifest: Path, output: Path) -> None:
    for name, source in dataset.sources.items():
        if source.startswith("pvc://"):
            raise InputError("InvalidSpec", f"{field}.{name}: a pvc:// source needs a cluster. Give a path instead.")
        if source.startswith("builtin:") or "://" in source:
            if not re.fullmatch(REMOTE_SOURCE, source):
                raise InputError("InvalidSpec", f"{field}.{name}: must be a path, {SOURCE_FORMS}")
            dataset.secret_name = None  # the environment holds the keys here
            continue
        path = _existing(source, f"{field}.{name}", manifest.parent)
        if output.resolve().is_relative_to(path):
            raise InputError("InvalidSpec", f"--output lies inside the dataset, {path}. Choose a folder outside it.")
        setattr(dataset, name, str(path))


def resolve_code(model: str, field: str, folder: Path) -> str:
    """A custom model's FILE.py:FUNCTION, with the file's whole path."""
    file = code_file(model)
    if not file or file.startswith("s3://"):
        return model
    if "://" in file:
        raise InputError("InvalidSpec", f"{field}: without a cluster, the file must be a path or s3://BUCKET/PATH.")
    return f"{_existing(file, field, folder)}{model.removeprefix(file)}"


def whole_path(path: str, folder: Path) -> Path:
    return Path(os.path.realpath(folder / os.path.expanduser(path)))  # noqa: PTH111 (Path's may raise)


def _existing(source: str, field: str, folder: Path) -> Path:
    path = whole_path(source, folder)
    if not os.access(path, os.R_OK):
        raise InputError("SourceNotFound", f"{field}: {path} does not exist. Paths are relative to the manifest.")
    return path


def code_fingerprint(model: str) -> str:
    """Changes whenever a custom model's code does, without importing it."""
    if file := code_file(model):
        return fingerprint(file)
    return package_digest(model) or ""


def fingerprint(source: str) -> str:
    """Changes whenever a file does, without reading any. A false alarm costs only a second decoding."""
    digest = hashlib.sha256()
    for entry in _entries(source):
        digest.update(ascii(entry).encode())
    return digest.hexdigest()


def _entries(source: str) -> Iterator[object]:
    if source.startswith("s3://"):
        store, key = S3Store.holding(source, S3Settings.read(os.environ))
        yield from store.starting_with(key)
    elif not source.startswith("builtin:"):
        root = Path(source)
        for name in walk(root) if root.is_dir() else [""]:
            yield name
            with suppress(OSError):  # a broken link, which preparing reports
                if not name.endswith("/"):
                    stat = (root / name).stat()
                    yield stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
