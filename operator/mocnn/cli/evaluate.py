"""mocnn evaluate: scores a fetched model on labelled images."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mocnn.cli.console import print_table, say, stdout
from mocnn.cli.layout_options import with_layout
from mocnn.documents.dataset import SPLITS, Split
from mocnn.library.predictor import segments_volumes

if TYPE_CHECKING:
    from mocnn.library.evaluation import AnyEvaluation

_MISTAKES_SHOWN = 20


@click.command()
@click.argument("model", type=click.Path(exists=True, path_type=Path))
@click.argument("source")
@click.option(
    "--split", type=click.Choice(SPLITS), help="Only the images of this split: the source's own, or else the model's."
)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object, with every mistake.")
@with_layout
def evaluate(model: Path, source: str, split: Split | None, as_json: bool, layout: dict[str, Any]) -> None:
    """Score a model on the labelled images that it has not seen. MODEL is a fetched folder or one of its ONNX files."""
    from mocnn.cli import volumes  # these are slow to import
    from mocnn.library import evaluation

    if segments_volumes(model):
        if split or layout:
            raise click.UsageError("This model segments volumes, for which --json is the only option.")
        volumes.evaluate(model, source, as_json)
        return
    found = evaluation.evaluate(model, source, split, layout)
    for line in (*found.notes, *(f"Skipped {each}" for each in found.skipped)):
        say(line)
    if as_json:
        click.echo(found.model_dump_json(indent=2))
    else:
        _print(found)


def _print(found: "AnyEvaluation") -> None:
    click.echo("\n".join(found.summary()) + "\n")
    print_table(stdout, *found.class_table())
    header, rows = found.mistake_table()
    if rows:
        more = f", of which the {_MISTAKES_SHOWN} most confident follow; --json lists all"
        click.echo(f"\nMistakes: {len(rows):,}{more if len(rows) > _MISTAKES_SHOWN else ''}")
        print_table(stdout, header, rows[:_MISTAKES_SHOWN])
