"""Keeps the names of a site's files in its own log. Its errors leave it without them."""

import errno
import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import torch

from mocnn.api.errors import MocnnError

log = logging.getLogger(__name__)

TERMINATION_LOG = Path("/dev/termination-log")
_SEE_THE_LOG = "The details may name files, so they are only in the site's own log."
_NAMELESS_REASONS = (
    *("AssetMissing", "GpuUnusable", "ImagesTooSmall", "Interrupted", "InvalidModel", "InvalidNetwork"),
    *("SitesDisagree", "SourceNotFound"),
)
"""Their messages name only what the spec or the site's classes already do."""


@contextmanager
def withholding_names(*, in_pod: bool) -> Iterator[None]:
    """Logs any error in full, and raises one that says no more than its reason and what is known to be safe."""

    def leave_last_words(text: str) -> None:
        # Kubernetes copies the end of the log into a failed pod's status, unless this file has content.
        if in_pod and TERMINATION_LOG.exists():
            with suppress(OSError):
                TERMINATION_LOG.write_text(text)

    leave_last_words(_SEE_THE_LOG)
    try:
        yield
    except Exception as error:
        told = _nameless(error)
        if isinstance(told, MocnnError):
            leave_last_words(f"{told.reason}: {told.message}")
        raise told from None


def _nameless(error: Exception) -> Exception:
    if isinstance(error, MocnnError):
        if error.reason in _NAMELESS_REASONS:
            return error
        log.error("%s: %s", error.reason, error.message)
        summary = error.nameless or "It could not go on. For a fault in images, run `mocnn inspect` on them."
        return type(error)(error.reason, f"{summary} {_SEE_THE_LOG}")
    log.error("The site crashed", exc_info=error)
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return OSError(errno.ENOSPC, "No space left")
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error):
        return MemoryError()
    place = traceback.extract_tb(error.__traceback__)[-1]
    return MocnnError("TrainerCrashed", f"{type(error).__name__} in {place.name}, line {place.lineno}. {_SEE_THE_LOG}")
