"""mocnn bench: times each file of a fetched model on this machine."""

import json
from pathlib import Path

import click
import numpy as np
from rich.filesize import decimal

from mocnn.api.errors import InputError
from mocnn.api.latency import format_latency
from mocnn.cli.console import print_table, say, stdout
from mocnn.exporters import EXPORTERS
from mocnn.exporters.base import Exporter
from mocnn.scores import speed

_SECONDS = 5
_EXPORTERS = {Path(each.files[0]).suffix: each for each in EXPORTERS.values()}


@click.command()
@click.argument("model", type=click.Path(exists=True, path_type=Path))
@click.option("--threads", default=1, type=click.IntRange(1, 256), show_default=True, help="For each run.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object.")
def bench(model: Path, threads: int, as_json: bool) -> None:
    """Time each file of a fetched model on this machine, for one image. MODEL is a fetched folder or one file."""
    files = sorted(model.iterdir()) if model.is_dir() else [model]
    runs = [(file, given, call) for file in files for given, call in _calls(file, threads).items()]
    if not runs:
        raise InputError(
            "InvalidModel", f"{model} holds no model that can be run here. Give a folder from `mocnn fetch`."
        )
    timings = speed.milliseconds([call for *_, call in runs], _SECONDS).tolist()
    rows = [(file.name, given, _size(file), each) for (file, given, _), each in zip(runs, timings, strict=True)]
    if as_json:
        entries = [dict(zip(("file", "input", "bytes", "milliseconds"), row, strict=True)) for row in rows]
        click.echo(json.dumps({"processor": speed.processor(), "threads": threads, "files": entries}, indent=2))
        return
    shown = ((name, given, decimal(size), format_latency(each)) for name, given, size, each in rows)
    print_table(stdout, ("file", "input", "size", "time"), shown)
    say(f"On {threads} thread{'s' * (threads > 1)} of {speed.processor()}. Decoding the image is not counted.")


def _calls(file: Path, threads: int) -> speed.Calls:
    try:
        if file.suffix in _EXPORTERS:
            calls = _exported(_EXPORTERS[file.suffix], file, threads)
        else:
            calls = _in_onnx_runtime(file.read_bytes(), threads) if file.suffix == ".onnx" else {}
        for call in calls.values():
            call()
    except Exception as error:  # the runtimes' errors share no other base
        raise InputError("InvalidModel", f"{file} can't be run: {str(error)[:200]}") from None
    return calls


def _in_onnx_runtime(content: bytes, threads: int) -> speed.Calls:
    from mocnn.scores.runtime import open_runtime  # slow to import, and most commands don't need it

    return speed.onnx_calls(open_runtime(content, threads))


def _exported(exporter: Exporter, file: Path, threads: int) -> speed.Calls:
    try:
        exporter.require(exporter.runtime)
    except InputError as error:
        say(f"Passing over {file.name}. {error.message}")
        return {}
    loaded = exporter.load(file, threads)
    noise = np.random.default_rng(0).integers(0, 256, (loaded.side, loaded.side, 3), np.uint8)
    return {speed.preprocessed(noise.shape[:2]): loaded.bind(noise)}


def _size(file: Path) -> int:
    return _EXPORTERS[file.suffix].size(file) if file.suffix in _EXPORTERS else file.stat().st_size
