"""Turns the source and the settings that a caller gives into a dataset's spec."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mocnn.api.dataset import DatasetSpec
from mocnn.api.errors import InputError, explain
from mocnn.local.source import resolve


def dataset_spec(settings: dict[str, Any]) -> DatasetSpec:
    try:
        return DatasetSpec.model_validate(settings)
    except ValidationError as error:
        raise InputError("InvalidSpec", explain(error)) from None


def spec_of(source: str, layout: dict[str, Any], scratch: Path) -> DatasetSpec:
    """It refuses a source that only a cluster can read."""
    spec = dataset_spec({"source": source} | layout)
    if "://" in source or source.startswith("builtin:"):
        resolve(spec, "SOURCE", Path(), scratch)
    return spec
