"""The errors that mocnn expects, and so reports without a traceback."""

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from mocnn.api.spelling import nearest_field


class MocnnError(Exception):
    """Carries a CamelCase reason, which is what conditions and the troubleshooting page go by."""

    def __init__(self, reason: str, message: str, *, nameless: str | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.nameless = nameless
        """The message without the name of any file or folder: all that a federation's site tells others."""


class InputError(MocnnError):
    """Something that the user must correct."""


INPUT_REASONS = {
    *("DatasetChanged", "DatasetTooLarge", "InvalidDataset", "SourceNotFound", "SourceUnreadable", "ObjectArchived"),
    *("ImagesTooSmall", "InvalidModel", "NoSuchNetwork", "NothingFits", "SitesDisagree", "TimeLimitTooShort"),
    *("InvalidSpec", "WeightsUnavailable"),
}
"""The reasons for which a resource fails through an InputError."""


class BlockedError(MocnnError):
    """Something outside that may mend; the same call is worth making again."""


def explain(error: ValidationError, model: type[BaseModel] | None = None) -> str:
    """One line a fault, each naming its field as the API server would.

    Given the model that raised the error, an unknown field is answered with the nearest real one.
    """
    return "\n".join(f"{_path(fault)}: {_message(fault, model)}" for fault in error.errors())


def _path(fault: ErrorDetails) -> str:
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
    field_of_rule: str = fault.get("ctx", {}).get("field", "")
    return (path + field_of_rule).lstrip(".")


def _message(fault: ErrorDetails, model: type[BaseModel] | None) -> str:
    if fault["type"] == "extra_forbidden":
        nearest = nearest_field(model, fault["loc"]) if model else None
        return f"unknown field; did you mean {nearest}?" if nearest else "unknown field"
    if fault["type"] == "string_pattern_mismatch":  # only names have patterns
        return "must be lower-case letters, digits and dashes"
    return fault["msg"].removeprefix("Value error, ")
