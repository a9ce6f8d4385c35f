"""Takes the names of the user's files out of a state, so that no part of a page can show one."""

from typing import Any

from pydantic import BaseModel

from mocnn.api.base import Spec
from mocnn.api.status import Cause
from mocnn.documents.assets import Asset
from mocnn.documents.dataset import Dataset

_HARMLESS = {"Completed", "GpuHoursSpent", "NoSuchNetwork", "TimeSpent"}
"""The message of any other reason may quote an error, and so a path."""
_LEFT_OUT = "The details are left out, as they may name files."


def without_file_names(value: Any) -> Any:
    """Returns a copy of a state or of any part of one. The spec stays, so a template must not show its paths."""
    match value:
        case Cause() if value.reason not in _HARMLESS:
            return value.model_copy(update={"message": _LEFT_OUT})
        case Dataset():
            return value.model_copy(update={"notes": value.caveats or [], "skipped_files": []})
        case Asset(licence=None):  # published weights have one
            return value.model_copy(update={"name": "a file whose name is left out"})
        case BaseModel() if not isinstance(value, Spec):
            fields = {name: without_file_names(getattr(value, name)) for name in type(value).model_fields}
            return value.model_copy(update=fields)
        case dict():
            return {key: without_file_names(each) for key, each in value.items()}
        case list():
            return [without_file_names(each) for each in value]
    return value
