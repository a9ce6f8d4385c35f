"""Runs the docs' Python as it is written, with the defaults of a search made tiny."""

import os
import subprocess
import sys

from tests.support.backbones import EFFICIENTNET, hub, random_weights
from tests.support.pictures import digits, encode, write_folder

_TINY_DEFAULTS = f"""
from mocnn.families import pretrained
from mocnn.families.base import FAMILIES
pretrained.DEFAULT_BACKBONES = [{EFFICIENTNET!r}]
FAMILIES["pretrained"].search_defaults.update(population=1, generations=1)
"""


def write_photos(folder, start=0, count=30):
    files = {
        f"{name}/{index:03}.jpg": encode(digits(value)[index].resize((48, 48)), "JPEG")
        for value, name in enumerate(["daisy", "rose"])
        for index in range(start, start + count)
    }
    return write_folder(folder, files)


def run_example(code, folder, python=sys.executable):
    """Returns what it printed."""
    with hub({EFFICIENTNET: random_weights(EFFICIENTNET)}) as (endpoint, _):
        environment = os.environ | {"HF_ENDPOINT": endpoint, "HF_HOME": str(folder / "hub")}
        command = [python, "-P", "-c", _TINY_DEFAULTS + code]
        return subprocess.check_output(command, cwd=folder, env=environment, text=True, timeout=600)
