"""What this machine has to train on."""

import importlib.util
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from typing import NamedTuple

from mocnn.api.errors import InputError
from mocnn.api.trainer import Trainer
from mocnn.cores import available_cores


@dataclass(frozen=True)
class Hardware:
    """The devices and cores that `mocnn run` shares out."""

    devices: list[str]
    """One for each task that may run at once."""
    cores: int
    description: str


class Gpu(NamedTuple):
    device: str
    name: str | None
    fault: str | None
    """Why torch can't use it."""


def find_hardware(trainer: Trainer, most: int, *, together: bool = False) -> Hardware:
    """It is for up to `most` trainings at once. If they must run `together`, they share what there is."""
    if not importlib.util.find_spec("torch"):
        raise InputError("TorchMissing", "Training needs torch. Install mocnn with its `train` extra.")
    cores = available_cores()
    gpus = _gpus() if trainer.uses_gpu else []
    faults = "".join(dict.fromkeys(f" {gpu.fault}" for gpu in gpus if gpu.fault))
    if usable := [gpu for gpu in gpus if not gpu.fault][:most]:
        devices = [usable[slot % len(usable)].device for slot in range(most if together else len(usable))]
        names = ", ".join(str(gpu.name) for gpu in usable)
        return Hardware(devices, cores, f"Training on GPU, {len(devices)} at once, on: {names}.{faults}")
    workers = most if together else min(most, cores)
    why = "no usable GPU was found" if trainer.uses_gpu else "as asked"
    description = f"Training on the CPU ({why}): {workers} at once, on {cores} cores.{faults}"
    return Hardware(["cpu"] * workers, cores, description)


def _gpus() -> list[Gpu]:
    probe = subprocess.run([sys.executable, "-P", "-m", "mocnn_trainer.gpus"], capture_output=True, text=True)
    if probe.returncode:
        raise InputError("TorchMissing", f"torch does not load: {probe.stderr.strip().rpartition(os.linesep)[2]}")
    return [Gpu(**gpu) for gpu in json.loads(probe.stdout)]
