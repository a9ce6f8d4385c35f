"""How the templates write numbers, sizes and times."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from mocnn.api.flops import format_flops
from mocnn.api.latency import format_latency

NO_VALUE = "–"


def percent(share: float | None, digits: int = 2) -> str:
    return NO_VALUE if share is None else f"{share:.{digits}%}"


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{max(0, seconds):.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


FILTERS: dict[str, Callable[..., Any]] = {
    "counted": counted,
    "duration": duration,
    "flops": format_flops,
    "latency": format_latency,
    "moment": moment,
    "percent": percent,
    "thousands": "{:,}".format,
}
