"""mocnn predict: classifies images with a fetched model."""

import csv
import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from mocnn.api.errors import InputError
from mocnn.api.text import printable, some
from mocnn.cli.console import say
from mocnn.cli.formats import Format, format_for
from mocnn.cli.heatmaps import HeatmapFolder, is_heatmap
from mocnn.cli.spreadsheet import as_text
from mocnn.images import is_image, walk
from mocnn.library.answers import Answer
from mocnn.library.model import Model, load
from mocnn.library.predictor import segments_volumes

Entry = tuple[Path, Answer]


@click.command()
@click.argument("model", type=click.Path(exists=True, path_type=Path))
@click.argument("images", nargs=-1, required=True, metavar="IMAGE...", type=click.Path(exists=True, path_type=Path))
@click.option("--top-k", default=1, type=click.IntRange(min=1), help="How many classes to give for each image.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@click.option("--csv", "as_csv", is_flag=True, help="Print a table for a spreadsheet.")
@click.option(
    "--heatmaps",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write a PNG for each image, of where the model found its answer.",
)
@click.option(
    "-o", "--output", type=click.Path(file_okay=False, path_type=Path), help="Where volumes' masks go. Default: masks."
)
def predict(
    model: Path,
    images: tuple[Path, ...],
    top_k: int,
    as_json: bool,
    as_csv: bool,
    heatmaps: Path | None,
    output: Path | None,
) -> None:
    """Classify images, or segment volumes. MODEL is a fetched folder or its ONNX file. IMAGE may be a folder."""
    if as_json and as_csv:
        raise click.UsageError("Give --json or --csv, not both.")
    if segments_volumes(model):
        if as_csv or top_k > 1 or heatmaps:
            raise click.UsageError("--csv, --top-k and --heatmaps are for images, and this model segments volumes.")
        from mocnn.cli import volumes  # slow to import

        volumes.predict(model, images, output, as_json)
    elif output:
        raise click.UsageError("--output is for the masks of volumes. To save these answers, redirect them to a file.")
    else:
        _classify(load(model), images, top_k, as_json, as_csv, heatmaps)


def _classify(
    model: Model, images: tuple[Path, ...], top_k: int, as_json: bool, as_csv: bool, heatmaps: Path | None
) -> None:
    form, files, unusable = format_for(model, top_k), list(_files(images)), []
    if heatmaps:
        files = [file for file in files if not is_heatmap(file)]  # of an earlier run, among the images
    stream = model.stream(files, top_k, heatmaps=bool(heatmaps))
    folder = HeatmapFolder(heatmaps, files) if heatmaps and files else None

    def answers() -> Iterator[Entry]:
        for image, answer in zip(files, stream, strict=True):
            if isinstance(answer, InputError):
                unusable.append(image)
                say(answer.message)
                continue
            if folder:
                folder.write(image, answer.heats, form.captions(answer), model.preprocessing)
            yield image, answer

    if as_json:
        _print_json(answers(), form, folder)
    elif as_csv:
        _print_csv(answers(), form)
    else:
        _print_lines(answers(), form)
    if not files:
        raise InputError("InvalidImage", "No images found.")
    if unusable:
        raise InputError("InvalidImage", f"{len(unusable)} of the images could not be read.")


def _files(paths: tuple[Path, ...]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        names = [name for name in walk(path) if not name.endswith("/")]
        yield from (path / name for name in names if is_image(name))
        if others := [name for name in names if not is_image(name)]:
            say(f"Passed over {len(others):,} files in {path} that have no image extension: {some(others, 3)}.")


def _print_lines(answers: Iterable[Entry], form: Format) -> None:
    for image, answer in answers:
        name = printable(str(image))
        pairs = (f"{printable(label)}\t{probability:.4f}" for label, probability in form.fields(answer))
        print("\t".join([name, *pairs]), flush=True)
        if answer.known is False:  # not a further field, which would break scripts that read the lines
            # Not by `say`, which is slow enough to matter here.
            sys.stderr.write(f"{name}: unknown. It is unlike the images that the model was trained on.\n")


def _print_json(answers: Iterable[Entry], form: Format, heatmaps: HeatmapFolder | None) -> None:
    entries = []
    for image, answer in answers:
        entry = {"image": str(image)} | form.entry(answer)
        if heatmaps:
            entry["heatmap"] = str(heatmaps.files[image])
        entries.append(entry)
    click.echo(json.dumps(entries, indent=2))


def _print_csv(answers: Iterable[Entry], form: Format) -> None:
    table = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    table.writerow(["image", *form.columns, "known"])
    for image, answer in answers:
        known = "" if answer.known is None else json.dumps(answer.known)
        table.writerow([as_text(str(image)), *form.cells(answer), known])
