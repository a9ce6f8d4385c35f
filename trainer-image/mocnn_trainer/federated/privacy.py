"""Keeps the names of a site's files in its own log. Its errors leave it without them."""

import errno
import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mocnn.api.errors import BlockedError, InputError, MocnnError
from mocnn_trainer.context import PermanentError, is_out_of_memory

log = logging.getLogger(__name__)

TERMINATION_LOG = Path("/dev/termination-log")
_SEE_THE_LOG = "The details may name files, so they are only in the site's own log."
_INSPECT = "`mocnn inspect` on its data finds a faulty file."
_NAMELESS_REASONS = (
    "AssetMissing",
    "GpuUnusable",
    "GpuDriverTooOld",
    "ImagesTooSmall",
    "Interrupted",
    "InvalidModel",
    "InvalidNetwork",
    "NewerFormat",
    "SitesDisagree",
    "SourceNotFound",
    "BucketMissing",
    "ClockSkewed",
    "CredentialsExpired",
    "StorageDenied",
    "StorageFull",
    "StorageMisconfigured",
    "StorageUnavailable",
)
"""Their messages name only a bucket, or what the spec or the site's classes already do."""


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
    # A store in a directory gives a full disk as the cause of an error of its own.
    if any(isinstance(each, OSError) and each.errno == errno.ENOSPC for each in (error, error.__cause__)):
        log.error("The disk is full", exc_info=error)
        return BlockedError("DiskFull", "There is no space left for the site's files.")
    if isinstance(error, MocnnError):
        return error if error.reason in _NAMELESS_REASONS else _summary(error)
    log.error("The site crashed", exc_info=error)
    if is_out_of_memory(error):
        return MemoryError()
    place = traceback.extract_tb(error.__traceback__)[-1]
    return MocnnError("TrainerCrashed", f"{type(error).__name__} in {place.name}, line {place.lineno}. {_SEE_THE_LOG}")


def _summary(error: MocnnError) -> MocnnError:
    """The summary is of the class that decides whether the site is tried again. A subclass may take other arguments."""
    log.error("%s: %s", error.reason, error.message)
    kind = next(each for each in (InputError, BlockedError, PermanentError, MocnnError) if isinstance(error, each))
    message = f"{error.nameless or 'It could not go on.'} {_SEE_THE_LOG}"
    return kind(error.reason, f"{message} {_INSPECT}" if kind is InputError else message)
