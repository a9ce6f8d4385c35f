"""Says how many cores this process may use."""

import os


def allotted_cores() -> int:
    """Returns the number in OMP_NUM_THREADS, or 0 if it holds none."""
    given = os.environ.get("OMP_NUM_THREADS", "")
    return int(given) if given.isdecimal() else 0


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_cores() -> int:
    return allotted_cores() or available_cores()
