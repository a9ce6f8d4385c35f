"""mocnn run: runs a manifest on this machine."""

import json
import signal
import sys
from pathlib import Path
from typing import Any

import click
from pydantic import ValidationError
from rich.filesize import decimal

from mocnn.api.duration import seconds_in
from mocnn.api.errors import INPUT_REASONS, MocnnError
from mocnn.api.latency import format_latency
from mocnn.api.search import Selection
from mocnn.api.status import Phase
from mocnn.api.text import printable
from mocnn.cli.console import say, stderr, stdout
from mocnn.cli.inspect import with_layout
from mocnn.cli.progress import Progress
from mocnn.cli.views import view_of
from mocnn.documents.cards import ModelCard
from mocnn.engine.state import ReadyModel
from mocnn.local import run as local
from mocnn.local.folder_manifest import manifest_for
from mocnn.store import DirectoryStore, keys

_CLASSES_SHOWN = 5


def _duration(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
    try:
        if value is not None:
            seconds_in(value)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    return value


def _cap(_context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    try:
        Selection.model_validate({option.name: value})
    except ValidationError as error:
        raise click.BadParameter(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    return value


@click.command()
@click.argument("manifest", metavar="FOLDER|MANIFEST", type=click.Path(path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="The folder to keep it all in.")
@click.option("--time-limit", callback=_duration, help="For the search and its models. For a folder, 15m by default.")
@click.option(
    "--unlabelled", metavar="SOURCE", help="More images, with no labels, for the small networks to learn from."
)
@click.option("--max-flops", metavar="COUNT", callback=_cap, help="The model's most multiply-adds, such as 20M.")
@click.option("--max-parameters", metavar="COUNT", callback=_cap, help="Its most weights, such as 500K.")
@click.option("--max-latency", metavar="TIME", callback=_cap, help="Its longest time on this machine, such as 2ms.")
@click.option("--max-bytes", metavar="COUNT", callback=_cap, help="The largest size of its file, such as 300K.")
@click.option("--max-memory", metavar="COUNT", callback=_cap, help="The most bytes of its activations, such as 256K.")
@click.option("--int8", is_flag=True, help="Also export it in int8. The last three caps then apply to that file.")
@click.option("--json", "as_json", is_flag=True, help="Print the outcome as one JSON object.")
@with_layout
def run(
    manifest: Path,
    output: Path,
    time_limit: str | None,
    unlabelled: str | None,
    as_json: bool,
    layout: dict[str, Any],
    **limits: str | bool | None,
) -> None:
    """Search a folder or archive of images, or run a manifest, on this machine.

    Run it again to resume.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    progress, pick = Progress(), {name: value for name, value in sorted(limits.items()) if value}
    layout |= {"unlabelled": unlabelled} if unlabelled else {}
    try:
        try:
            given, models = manifest, [{"name": "best"} | pick] if pick else None
            if (manifest := manifest_for(given, output, time_limit, layout, models)) != given:
                say(f"Running {manifest}. To change a setting, edit that file, and give it to `mocnn run`.")
            with progress.live:
                done = local.run(manifest, output, progress, time_limit)
        except KeyboardInterrupt:
            raise MocnnError("Interrupted", "Interrupted. The same command resumes it.") from None
    except MocnnError as error:
        if as_json:
            click.echo(json.dumps({"phase": Phase.FAILED, "reason": error.reason, "message": error.message}))
        raise

    console, state = stderr if as_json else stdout, done.state
    outcome: dict[str, Any] = {"phase": state.phase, "reason": None, "message": None} | (
        state.cause.plain() if state.cause else {}
    )
    view = view_of(state)
    outcome |= view.outcome(state, done.before)
    tally = view.conclude(console, state, outcome)
    outcome["models"] = [_model(name, model, done.store) for name, model in state.ready_models().items()]
    for name, model in state.ready_models().items():
        console.print(f"Model {name}: {_scores(model)}{done.store.root / model.file(keys.ONNX)}", soft_wrap=True)
        if (int8 := _int8(model)) and int8.get("latencyMs"):
            cost = f"{format_latency(int8['latencyMs'])}, {decimal(int8['onnxBytes'])}"
            console.print(f"  In int8: test {model.card.metric} {int8['testAccuracy']:.2%}, {cost}.", soft_wrap=True)
        if isinstance(model.card, ModelCard):
            console.print(printable(_recalls(model.card)), soft_wrap=True)
    if as_json:
        click.echo(json.dumps(outcome, indent=2))
    if state.phase is Phase.FAILED:
        say(f"Error: {outcome['message']}")
        sys.exit(2 if outcome["reason"] in INPUT_REASONS else 1)
    say(outcome["message"] + tally)


def _model(name: str, model: ReadyModel, store: DirectoryStore) -> dict[str, Any]:
    card = model.card
    described = {
        "name": name,
        "architecture": card.architecture and card.architecture.plain(),
        "testDice" if card.metric == "dice" else "testAccuracy": card.score,
        "validationAccuracy": card.validation_accuracy if isinstance(card, ModelCard) else None,
        "flops": card.flops,
        "latencyMs": model.latency and model.latency.milliseconds,
        "int8": _int8(model),
        "onnx": str(store.root / model.file(keys.ONNX)),
    }
    return {key: value for key, value in described.items() if value is not None}


def _int8(model: ReadyModel) -> dict[str, Any] | None:
    if not isinstance(model.card, ModelCard) or not model.card.int8:
        return None
    return model.card.int8.plain() | ({"latencyMs": model.latency.int8_milliseconds} if model.latency else {})


def _recalls(card: ModelCard) -> str:
    weakest = ", ".join(f"{each.name} {each.recall:.0%}" for each in card.recalls[:_CLASSES_SHOWN])
    which = "each class" if len(card.recalls) <= _CLASSES_SHOWN else "the weakest classes"
    return f"  Recall of {which}: {weakest}. Always answering the most common class scores {card.baseline:.1%}."


def _scores(model: ReadyModel) -> str:
    test = "" if model.card.score is None else f"test {model.card.metric} {model.card.score:.2%}, "
    return test + (f"{format_latency(model.latency.milliseconds)}, " if model.latency else "")
