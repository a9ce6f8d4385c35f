"""The operator's quick look at a bucket, before a pass over a resource whose trainers run."""

from datetime import UTC, datetime, timedelta

from mocnn.api.errors import BlockedError
from mocnn.api.status import Cause
from mocnn.store import faults, keys
from mocnn.store.s3 import S3Store

_RECENT = timedelta(seconds=90)  # a training tries to save a checkpoint every minute


def check_health(store: S3Store, uid: str) -> Cause | None:
    """Raises BlockedError if the bucket can't be used. Returns a cause if it can be read, but is full.

    A pass that changes nothing writes nothing, so it would not notice that trainers can't save their work.
    """
    refused = store.stat(keys.REFUSED_WRITE)
    if refused and refused.modified and datetime.now(UTC) - refused.modified < _RECENT:
        return Cause.of(faults.full(store.settings, "has just refused a large write, so it is probably full"))
    try:
        store.write(keys.health_check(uid), b"check")
    except BlockedError as error:
        if error.reason != "StorageFull":
            raise
        return Cause.of(error)
    return None
