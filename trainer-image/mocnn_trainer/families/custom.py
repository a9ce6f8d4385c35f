"""Fetches, imports and calls a user's own function, and says where in their file it went wrong."""

import hashlib
import inspect
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from torch import nn

from mocnn.api.base import digest
from mocnn.api.errors import InputError, MocnnError
from mocnn.api.family import code_file
from mocnn.documents.assets import Asset
from mocnn.families.custom import package_digest
from mocnn.store import S3Settings, S3Store, keys
from mocnn.tasks.base import SOURCE_MOUNT
from mocnn_trainer.context import Context
from mocnn_trainer.families.base import Blueprint
from mocnn_trainer.tasks.assets import asset_file

MAX_CODE_BYTES = 2**20


def fetch(model: str, context: Context) -> Asset:
    """Pins the code by its content, and checks that it imports."""
    function, file = model.rpartition(":")[2], code_file(model)
    if file:
        content, name = _read(file, context), Path(file).name
        pinned = digest(hashlib.sha256(content).hexdigest(), function)
        asset = Asset(name=f"{name}:{function}", digest=pinned, key=keys.asset(pinned, "model.py"))
        context.with_retries(context.store.write, str(asset.key), content)
    elif installed := package_digest(model):
        asset = Asset(name=model, digest=installed)
    else:
        raise InputError("InvalidModel", f"{model}: the trainer has no such package. A file's name must end in .py.")
    _function(asset.name, asset.digest, asset_file(asset, context))
    return asset


def build(blueprint: Blueprint) -> nn.Module:
    assert blueprint.asset
    name = blueprint.asset.name
    function = _function(name, blueprint.asset.digest, blueprint.asset_file)
    with blaming(name, where(blueprint)):
        network = function(classes=blueprint.classes, image_size=blueprint.image_size, **blueprint.variables)
    if not isinstance(network, nn.Module):
        raise InputError("InvalidModel", f"{where(blueprint)}: it returned {type(network).__name__}, not a Module.")
    return network


def where(blueprint: Blueprint) -> str:
    """Returns the file and line of the user's function."""
    assert blueprint.asset
    function = inspect.unwrap(_function(blueprint.asset.name, blueprint.asset.digest, blueprint.asset_file))
    code = getattr(function, "__code__", None)
    return f"{Path(code.co_filename).name}, line {code.co_firstlineno}" if code else blueprint.asset.name


@contextmanager
def blaming(model: str, fallback: str | None = None) -> Iterator[None]:
    """Turns whatever the code raises into an InputError that names its innermost line."""
    try:
        yield
    except (MocnnError, MemoryError):
        raise
    except (Exception, SystemExit) as caught:
        error: BaseException = caught
        while error.__cause__ and not _own_lines(model, error):  # the exporter wraps what the code raised
            error = error.__cause__
        place = [fallback or model, *_own_lines(model, error)][-1]
        summary = str(error).strip().partition("\n")[0][:400]
        raise InputError("InvalidModel", f"{place}: {type(error).__name__}: {summary}") from None


def _own_lines(model: str, error: BaseException) -> list[str]:
    file, package = code_file(model), re.split("[.:]", model)[0]
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((str(error.filename), error.lineno))
    return [
        f"{Path(path).name}, line {line}"
        for path, line in places
        if (path == file if file else package in Path(path).with_suffix("").parts)
    ]


@cache
def _function(model: str, pinned: str, file: Path | None) -> Callable[..., object]:
    place, _, name = model.rpartition(":")
    if not file and package_digest(model) != pinned:
        raise InputError("InvalidModel", f"{place} has changed since this resource began. Apply it anew.")
    with blaming(model):
        module = _import_file(place, file) if file else import_module(place)
    function: Callable[..., object] | None = getattr(module, name, None)
    if not callable(function):
        raise InputError("InvalidModel", f"{place} has no function {name}.")
    return function


def _import_file(name: str, file: Path) -> ModuleType:
    """It is compiled under the user's name for it, which is what its tracebacks then show."""
    module = sys.modules["custom_model"] = ModuleType("custom_model")
    exec(compile(file.read_bytes(), name, "exec"), module.__dict__)
    return module


def _read(file: str, context: Context) -> bytes:
    path: Path | None = Path(file)
    if file.startswith("s3://"):
        store, key = S3Store.holding(file, S3Settings.read(os.environ))
        path = context.with_retries(store.fetch, key, context.scratch)
    elif file.startswith("pvc://"):
        path = Path(SOURCE_MOUNT, file.removeprefix("pvc://").partition("/")[2])
    if not path or not path.is_file():
        raise InputError(
            "SourceNotFound", f"{file} does not exist. On a cluster, use what `mocnn upload FILE.py` prints."
        )
    if path.stat().st_size > MAX_CODE_BYTES:
        raise InputError("InvalidModel", f"{file} is over 1 MiB. Put large code in trainer.image, as a package.")
    return path.read_bytes()
