"""Takes part in a cluster's federation from this machine."""

import os
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from mocnn.api.errors import INPUT_REASONS, InputError, MocnnError
from mocnn.api.trainer import Trainer
from mocnn.documents.attempts import Failure
from mocnn.local.hardware import find_hardware
from mocnn.local.runner import ProcessRunner
from mocnn.store import DirectoryStore, S3Settings, keys
from mocnn.tasks.base import Attempt
from mocnn.tasks.site import Participate


def take_part(uid: str, task: Participate, trainer: Trainer, say: Callable[[str], None]) -> None:
    """Returns when the run is over. The task, its log and its failure stay here, as they may name files."""
    if not S3Settings.read(os.environ).bucket:
        raise InputError("StorageMissing", "MOCNN_BUCKET is not set. Load the file that `mocnn site-key` wrote.")
    hardware, attempt = find_hardware(trainer, 1), Attempt(owner=uid, name="site", task=task)
    say(hardware.description)
    with (
        tempfile.TemporaryDirectory(prefix="mocnn-") as folder,
        closing(ProcessRunner(store := DirectoryStore(Path(folder)), hardware, {})) as runner,
    ):
        store.save(attempt.key, attempt)
        runner.start(attempt)
        with (store.root / keys.resource(uid) / "logs" / f"{attempt.name}.log").open(errors="replace") as log:
            while (status := runner.observe()[attempt.name]).is_live:
                for line in log:
                    say(line.rstrip())
                runner.wait(1)
            last_lines = log.read().splitlines()
        cause = store.load(attempt.failure_key, Failure) or status.cause
        for line in last_lines:
            if not cause or not line.startswith(cause.reason):  # the error says that
                say(line)
        if cause:
            raise (InputError if cause.reason in INPUT_REASONS else MocnnError)(cause.reason, cause.message)
