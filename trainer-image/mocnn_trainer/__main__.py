"""Runs one task: python -m mocnn_trainer TASK_KEY [--directory DIR].

The store is DIR, or else the bucket that the environment names.
"""

import argparse
import errno
import gc
import logging
import os
import signal
import tempfile
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

from mocnn.api.errors import BlockedError, InputError, MocnnError
from mocnn.documents.attempts import Failure
from mocnn.documents.base import Stored
from mocnn.store import CorruptError, DirectoryStore, S3Settings, S3Store
from mocnn.tasks.base import EXIT_INTERRUPTED, TRAINER_TOO_OLD, Attempt
from mocnn_trainer.context import Context, PermanentError, is_out_of_memory, through_outages
from mocnn_trainer.threads import ThreadGovernor

log = logging.getLogger("mocnn_trainer")


def main() -> int:
    gc.set_threshold(100_000)  # at its own pace, collecting takes a quarter of the time that importing torch does
    stopping, governor = threading.Event(), ThreadGovernor()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task_key")
    parser.add_argument("--directory", type=Path)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    for logger in (log, logging.getLogger("mocnn.datasets")):
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(logging.INFO)
    if arguments.directory:
        _follow_parent(stopping, governor)

    try:
        store = DirectoryStore(arguments.directory) if arguments.directory else S3Store(S3Settings.read(os.environ))
        # A mesh's proxy may start after the trainer does.
        load = store.load if arguments.directory else through_outages(stopping).wraps(store.load)
        try:
            attempt = load(arguments.task_key, Attempt)
        except CorruptError as error:  # the engine has just written it, so it is this trainer that lacks something
            raise BlockedError(TRAINER_TOO_OLD, " ".join(error.message.split())) from None
        if attempt is None:
            raise BlockedError("Interrupted", "The task was withdrawn.")
        with tempfile.TemporaryDirectory(prefix="mocnn-", ignore_cleanup_errors=True) as scratch:
            return _run(Context(attempt, store, Path(scratch), arguments.device, stopping, governor=governor))
    except BlockedError as error:
        log.error("%s: %s", error.reason, error.message)
        return EXIT_INTERRUPTED


def _run(context: Context) -> int:
    with suppress(CorruptError):
        attempt = context.attempt
        found = context.store.load(attempt.result_key, attempt.task.outcome)
        if found and attempt.task.accepts(found, attempt, context.store):
            log.info("the result is already there")  # from a lost pod, or from another search
            return 0
    try:
        result = _perform(context)
    except BlockedError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise BlockedError("DiskFull", f"There is no space left in {context.scratch.parent}.") from None
        failure = _explain(error)
        log.error("%s: %s", failure.reason, failure.message)
        context.with_retries(context.store.save, context.attempt.failure_key, failure)
        return 1
    context.with_retries(context.store.save, context.attempt.result_key, result)
    if not context.attempt.task.keeps_checkpoint:
        context.with_retries(context.store.delete, context.checkpoint_key)
    return 0


def _perform(context: Context) -> Stored:
    """Imports late: preparing needs no torch, and a candidate holds its GPU through every import."""
    task = context.attempt.task
    context.heartbeat()
    context.prefetch(task.downloads())
    outcome: Stored = resolve_name(task.entry_point)(task, context)
    return outcome


def _explain(error: Exception) -> Failure:
    if isinstance(error, MocnnError):
        return Failure(
            reason=error.reason, message=error.message, permanent=isinstance(error, InputError | PermanentError)
        )
    if is_out_of_memory(error):
        advice = "Lower the batch size, set space.maxFlops, or give the trainer more memory."
        return Failure(reason="OutOfMemory", message=f"{advice} {str(error)[:300]}", permanent=True)
    log.exception("The task crashed")
    return Failure(reason="TrainerCrashed", message="".join(traceback.format_exception(error, limit=-3))[-1000:])


def _follow_parent(stopping: threading.Event, governor: ThreadGovernor) -> None:
    """`mocnn run` holds the other end of standard input. Each line is a number of threads, and the end says to stop."""
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # on Windows, a read that waits on it would hold up imports

    def wait() -> None:
        for line in pipe:
            governor.allow(int(line))
        stopping.set()

    threading.Thread(target=wait, daemon=True).start()


if __name__ == "__main__":
    os._exit(main())  # all is saved, and tearing torch down would hold the GPU for most of a second
