"""mocnn compare: says whether a new model is better than an old one."""

from collections import Counter
from pathlib import Path
from typing import Any

import click
import numpy as np

from mocnn.api.base import Model
from mocnn.api.errors import InputError
from mocnn.api.text import printable
from mocnn.cli.console import print_table, say, stdout
from mocnn.cli.inspect import with_layout
from mocnn.datasets.collection import Collection, some
from mocnn.datasets.workspace import temporary_workspace
from mocnn.images.seen import mark_of
from mocnn.library.predictor import Predictor
from mocnn.library.scoring import Answer, answers_to, known_splits
from mocnn.library.sources import spec_of
from mocnn.scores import Labels
from mocnn.scores.accuracy import gain_interval

_ROWS_SHOWN = 20


class ClassChange(Model):
    name: str
    images: int
    old_recall: float
    new_recall: float


class Comparison(Model):
    """What `--json` prints."""

    images: int
    scenes: int
    old_accuracy: float
    new_accuracy: float
    difference: float
    interval: tuple[float, float]
    per_class: list[ClassChange]
    """The one that fell most comes first."""
    became_wrong: list[Answer]
    """The new model's answers, the most confident first."""
    became_right: int
    skipped: list[str]
    notes: list[str]


@click.command()
@click.argument("old", type=click.Path(exists=True, path_type=Path))
@click.argument("new", type=click.Path(exists=True, path_type=Path))
@click.argument("source")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object, with every image that became wrong.")
@with_layout
def compare(old: Path, new: Path, source: str, as_json: bool, layout: dict[str, Any]) -> None:
    """Score two models on the labelled images that neither has seen. Each is a fetched folder or its ONNX file."""
    from mocnn.datasets.sources.source import labelled_files  # slow to import

    predictors, splits = [Predictor(old), Predictor(new)], [known_splits(old), known_splits(new)]
    seen = {mark for each in splits for mark, split in each.items() if split != "test"}
    with temporary_workspace() as workspace, labelled_files(spec_of(source, layout, workspace.scratch)) as collection:
        _keep_classes(collection, set(predictors[0].classes) & set(predictors[1].classes))
        if unaware := [str(model) for model, each in zip((old, new), splits, strict=True) if not each]:
            collection.notes.append(f"{unaware[0]} doesn't know its images. Give none that it was trained on.")
        (before, after), scenes = answers_to(predictors, collection, lambda each: mark_of(each) not in seen, workspace)
    comparison = _comparison(before, after, scenes, collection)
    for line in (*collection.notes, *(f"Skipped {each}" for each in collection.skipped)):
        say(line)
    if as_json:
        click.echo(comparison.model_dump_json(indent=2))
    else:
        _print(comparison)


def _keep_classes(collection: Collection, shared: set[str]) -> None:
    others = sorted({sample.label for sample in collection.samples} - shared)
    collection.samples = [sample for sample in collection.samples if sample.label in shared]
    if not collection.samples:
        raise InputError("InvalidDataset", f"The two models share none of the source's classes: {some(others)}.")
    collection.note("{} classes were left out, as only one of the models knows them, or neither", others)


def _comparison(before: list[Answer], after: list[Answer], scenes: Labels, collection: Collection) -> Comparison:
    was_right, is_right = (np.array([each.answer == each.label for each in answers]) for answers in (before, after))
    images = Counter(each.label for each in after)
    old, new = (Counter(each.label for each in answers if each.answer == each.label) for answers in (before, after))
    changes = [
        ClassChange(name=name, images=count, old_recall=old[name] / count, new_recall=new[name] / count)
        for name, count in sorted(images.items())
    ]
    became_wrong = (after[at] for at in np.flatnonzero(was_right & ~is_right))
    return Comparison(
        images=len(after),
        scenes=len(np.unique(scenes)),
        old_accuracy=was_right.mean(),
        new_accuracy=is_right.mean(),
        difference=is_right.mean() - was_right.mean(),
        interval=gain_interval(was_right, is_right, scenes),
        per_class=sorted(changes, key=lambda each: each.new_recall - each.old_recall),
        became_wrong=sorted(became_wrong, key=lambda each: -each.probability),
        became_right=int((is_right & ~was_right).sum()),
        skipped=list(map(printable, collection.skipped)),
        notes=list(map(printable, collection.notes)),
    )


def _print(found: Comparison) -> None:
    low, high = found.interval
    verdict = "better" if low > 0 else "worse" if high < 0 else "not clearly better or worse"
    old, new, gain = f"{found.old_accuracy:.1%}", f"{found.new_accuracy:.1%}", _points(found.difference)
    click.echo(f"On {found.images:,} images, the old model scores {old}, and the new one {new}.")
    click.echo(f"The new one is {verdict}: {gain} points (95% interval: {_points(low)} to {_points(high)}).\n")
    classes = [
        (
            each.name,
            each.images,
            f"{each.old_recall:.1%}",
            f"{each.new_recall:.1%}",
            _points(each.new_recall - each.old_recall),
        )
        for each in found.per_class
    ]
    print_table(stdout, ["class", "images", "old recall", "new recall", "points"], classes)
    click.echo(
        f"\nImages that became right: {found.became_right:,}. Images that became wrong: {len(found.became_wrong):,}."
    )
    if rows := [(each.image, each.label, each.answer, f"{each.probability:.1%}") for each in found.became_wrong]:
        print_table(stdout, ["image", "label", "new answer", "probability"], rows[:_ROWS_SHOWN])
    if len(rows) > _ROWS_SHOWN:
        click.echo(f"These are the {_ROWS_SHOWN} most confident. --json lists all.")


def _points(share: float) -> str:
    return f"{100 * share:+.1f}"
