"""Reads a manifest as kubectl and the API server would, so that both accept and refuse the same files."""

import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from mocnn.api.errors import InputError, explain
from mocnn.api.resource import Resource
from mocnn.engine.kind import KINDS

MAX_BYTES = 1024 * 1024
MAX_VALUES = 100_000


class _DatesStayText(SafeConstructor):
    """Reads 2026-01-31 as text, as kubectl does."""


_DatesStayText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def load_manifest(path: Path, amend: Callable[[dict[str, Any]], None] = lambda _: None) -> Resource:
    """`amend` may change the plain resource before it is validated."""
    resource = plain_resource(path)
    resource.pop("status", None)
    model = KINDS[resource["kind"]].resource
    try:
        sent = _as_sent(resource, budget=[MAX_VALUES])
        amend(sent)
        text = json.dumps(sent, default=repr)
        return model.model_validate_json(text, strict=True, by_name=False)
    except ValidationError as error:
        raise InputError("InvalidSpec", f"{path} is not valid:\n{explain(error, model)}") from None
    except RecursionError:
        raise InputError("InvalidSpec", f"{path} nests too deeply, or its aliases expand too far.") from None


def plain_resource(path: Path) -> dict[str, Any]:
    """The file's one resource, not yet validated."""
    found = [item for item in _documents(path) if isinstance(item, dict) and str(item.get("kind")) in KINDS]
    if len(found) != 1:
        kinds = " or ".join(f"`kind: {kind}`" for kind in KINDS)
        raise InputError("InvalidSpec", f"{path} must hold one resource with {kinds}, and holds {len(found)}.")
    return found[0]


def _documents(path: Path) -> list[Any]:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _DatesStayText
    yaml.version = (1, 1)  # kubectl's dialect, in which `no` is false
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError("InvalidSpec", f"{path} is over 1 MiB, too large for a manifest.")
        with warnings.catch_warnings(action="ignore"):  # about 1e-3, which kubectl takes too
            return list(yaml.load_all(content))
    except OSError as error:
        raise InputError("InvalidSpec", f"Cannot read {path}: {error.strerror}.") from None
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        raise InputError("InvalidSpec", f"{path} is not valid YAML: {error}") from None


def _as_sent(value: Any, budget: list[int]) -> Any:
    """Null means left out, and 20.0 is 20."""
    budget[0] -= 1
    if budget[0] < 0:
        raise RecursionError
    if isinstance(value, dict):
        return {str(key): _as_sent(item, budget) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_as_sent(item, budget) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
