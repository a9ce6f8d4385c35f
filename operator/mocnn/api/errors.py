"""The errors that mocnn expects, and so reports without a traceback."""

from pydantic import ValidationError


class MocnnError(Exception):
    """Carries a CamelCase reason, which is what conditions and the troubleshooting page go by."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message


class InputError(MocnnError):
    """Something that the user must correct."""


INPUT_REASONS = {
    *("DatasetChanged", "DatasetTooLarge", "InvalidDataset", "SourceNotFound", "SourceUnreadable"),
    *("ImagesTooSmall", "InvalidModel", "NoSuchNetwork", "NothingFits", "SitesDisagree"),
}
"""The reasons for which a resource fails through an InputError."""


class BlockedError(MocnnError):
    """Something outside that may mend; the same call is worth making again."""


def explain(error: ValidationError) -> str:
    """One line a fault, each naming its field as the API server would."""
    lines = []
    for fault in error.errors():
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
        path += fault.get("ctx", {}).get("field", "")
        message = "unknown field" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "string_pattern_mismatch":  # only names have patterns
            message = "must be lower-case letters, digits and dashes"
        lines.append(f"{path.lstrip('.')}: {message}")
    return "\n".join(lines)
