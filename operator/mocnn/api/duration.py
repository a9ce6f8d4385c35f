"""Lengths of time as people write them: 90s, 15m or 1h30m."""

import math
import re
from typing import Annotated

from pydantic import PlainValidator, WithJsonSchema

_UNITS = {"h": 3600, "m": 60, "s": 1}
_PATTERN = r"^([0-9]{1,5}(\.[0-9]{1,3})?[hms]){1,3}$"


def seconds_in(duration: str) -> float:
    if not re.fullmatch(_PATTERN, duration):
        raise ValueError("must be a time with its unit, such as 90s, 15m or 1h30m")
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(r"([0-9.]+)([hms])", duration))


def _checked(value: object) -> str:
    seconds_in(str(value))
    return str(value)


Duration = Annotated[str, PlainValidator(_checked), WithJsonSchema({"type": "string", "pattern": _PATTERN})]


def format_duration(seconds: float) -> str:
    """It is rounded up to whole minutes, so that it seldom changes."""
    hours, minutes = divmod(max(1, math.ceil(seconds / 60)), 60)
    return f"{hours}h{minutes:02}m" if hours else f"{minutes}m"
