"""mocnn run: runs a manifest on this machine."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from pydantic import ValidationError

from mocnn.api.duration import seconds_in
from mocnn.api.errors import MocnnError
from mocnn.api.search import Selection
from mocnn.api.status import Phase
from mocnn.api.text import printable
from mocnn.cli.console import say, stderr, stdout
from mocnn.cli.hangup import interrupt_on_hangup
from mocnn.cli.layout_options import with_layout
from mocnn.library.runs import carry_out, describe_models, raise_failure
from mocnn.library.views import view_of
from mocnn.library.views.models import file_to_ship, model_outcome
from mocnn.local.folder_manifest import Options
from mocnn.local.run import Run
from mocnn.local.shell import command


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
@click.argument("source", metavar="FOLDER|MANIFEST", type=click.Path(path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="The folder to keep it all in.")
@click.option("--time-limit", callback=_duration, help="For the search and its models. For a folder, 15m by default.")
@click.option("--start-from", metavar="DIR", type=click.Path(path_type=Path), help="An earlier output to start from.")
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
    source: Path,
    output: Path,
    time_limit: str | None,
    start_from: Path | None,
    unlabelled: str | None,
    as_json: bool,
    layout: dict[str, Any],
    **limits: str | bool | None,
) -> None:
    """Search a folder or archive of images, or run a manifest, on this machine.

    Run it again to resume. For a folder, it follows your edits of search.yaml in the output, with its options on top.
    """
    interrupt_on_hangup()
    best = {name: value for name, value in sorted(limits.items()) if value}
    options = Options(time_limit, start_from, layout | ({"unlabelled": unlabelled} if unlabelled else {}), best=best)
    try:
        try:
            done = carry_out(source, output, options)
        except KeyboardInterrupt:
            raise MocnnError("Interrupted", "Interrupted. The same command resumes it.") from None
    except MocnnError as error:
        if as_json:
            click.echo(json.dumps({"phase": Phase.FAILED, "reason": error.reason, "message": error.message}))
        raise

    console, state, outcome = stderr if as_json else stdout, done.state, _outcome(done)
    tally = view_of(state).conclude(console, state, outcome)
    for line in describe_models(state):
        console.print(printable(line), soft_wrap=True)
    if as_json:
        click.echo(json.dumps(outcome, indent=2))
    raise_failure(state)
    say(outcome["message"] + tally)
    console.print(printable("\n".join(["", *next_steps(done, output)])), soft_wrap=True)


def _outcome(done: Run) -> dict[str, Any]:
    state = done.state
    ending = {"phase": state.phase, "reason": None, "message": None} | (state.cause.plain() if state.cause else {})
    models = [model_outcome(name, model, done.store.root) for name, model in state.ready_models().items()]
    return ending | view_of(state).outcome(state, done.before) | {"models": models}


def next_steps(done: Run, output: Path) -> Iterator[str]:
    """They are about a model that this run added, if it added any."""
    ready = done.state.ready_models()
    if not (name := next(iter(done.added or ready), None)):
        yield "There is no model to ship. To choose a network for spec.models, see the report:"
        yield f"  {command('report', output)}"
        return
    file = file_to_ship(ready[name].card)
    yield f"The file to ship is {output / ready[name].file(file)}"
    yield f"To see the report: {command('report', output)}"
    if (record := getattr(done.state, "label_check", None)) and record.result and record.result.suspects:
        yield f"To list the labels that may be wrong: {command('labels', output)}"
    yield f"To copy the file to {Path(name, file)}, with its classes and instructions:"
    yield f"  {command('fetch', output, name)}"
