"""mocnn evaluate: scores a fetched model on labelled images."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np

from mocnn.api.base import Model
from mocnn.api.errors import InputError
from mocnn.cli.console import print_table, printable, say, stdout
from mocnn.cli.inspect import spec_of, with_layout
from mocnn.cli.predictor import Predictor, segments_volumes
from mocnn.cli.scoring import Answer, answers_to, known_splits
from mocnn.datasets.collection import Collection, some
from mocnn.datasets.workspace import temporary_workspace
from mocnn.documents.cards import ClassScore
from mocnn.documents.dataset import SPLITS, Split, baseline_score
from mocnn.images.seen import mark_of
from mocnn.scores import Labels, interval, score

_MISTAKES_SHOWN = 20


class Evaluation(Model):
    """What `--json` prints."""

    accuracy: float
    interval: tuple[float, float]
    balanced_accuracy: float
    balanced_interval: tuple[float, float]
    images: int
    scenes: int
    per_class: list[ClassScore]
    mistakes: list[Answer]
    """The most confident first."""
    skipped: list[str]
    notes: list[str]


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
    # Slow to import, and few commands need them.
    from mocnn.cli import volumes
    from mocnn.datasets.sources.source import labelled_files

    if segments_volumes(model):
        if split or layout:
            raise click.UsageError("This model segments volumes, for which --json is the only option.")
        volumes.evaluate(model, source, as_json)
        return
    predictor = Predictor(model)
    with temporary_workspace() as workspace, labelled_files(spec_of(source, layout, workspace.scratch)) as collection:
        is_wanted = _wanted(collection, split, known_splits(model))
        if unknown := sorted({sample.label for sample in collection.samples} - set(predictor.classes)):
            raise InputError(
                "InvalidDataset",
                f"The model doesn't know these classes: {some(unknown)}. Its own are {some(predictor.classes, 20)}.",
            )
        (answers,), scenes = answers_to([predictor], collection, is_wanted, workspace)
    evaluation = _evaluation(predictor.classes, answers, scenes, collection)
    for line in (*collection.notes, *(f"Skipped {each}" for each in collection.skipped)):
        say(line)
    if as_json:
        click.echo(evaluation.model_dump_json(indent=2))
    else:
        _print(evaluation)


def _wanted(collection: Collection, split: Split | None, known: dict[int, Split]) -> Callable[[bytes], bool]:
    """Returns what tells, by an image's hash, whether to score it. The source's own split goes before the model's."""
    given = {sample.split for sample in collection.samples}
    if split and split in given and (len(given) > 1 or not known):
        collection.samples = [sample for sample in collection.samples if sample.split == split]
    elif split and known:
        return lambda pixel_hash: known.get(mark_of(pixel_hash)) == split
    elif split:
        raise InputError("InvalidDataset", f"The source has no {split} split. Leave out --split to score all of it.")
    elif not known and "train" in given and len(given) > 1:
        collection.notes.append(
            "This includes the train split, where a model that trained on it scores too high. "
            f"Choose one of {', '.join(sorted(given))} with --split."
        )
    return lambda pixel_hash: known.get(mark_of(pixel_hash), "test") in ("test", split)


def _evaluation(classes: list[str], answers: list[Answer], scenes: Labels, collection: Collection) -> Evaluation:
    from mocnn.scores.classes import per_class  # scikit-learn is slow to import

    numbers = {name: number for number, name in enumerate(classes)}
    truth, said = np.array([(numbers[each.label], numbers[each.answer]) for each in answers]).T
    return Evaluation(
        accuracy=score(truth, said, "accuracy"),
        interval=interval(truth, said, "accuracy", scenes),
        balanced_accuracy=score(truth, said, "balancedAccuracy"),
        balanced_interval=interval(truth, said, "balancedAccuracy", scenes),
        images=len(answers),
        scenes=len(np.unique(scenes)),
        per_class=per_class(classes, truth, said),
        mistakes=sorted((each for each in answers if each.answer != each.label), key=lambda each: -each.probability),
        skipped=list(map(printable, collection.skipped)),
        notes=list(map(printable, collection.notes)),
    )


def _print(found: Evaluation) -> None:
    click.echo(f"Images: {found.images:,}" + (f", and {len(found.skipped):,} skipped" if found.skipped else ""))
    for name, value, (low, high) in (
        ("Accuracy", found.accuracy, found.interval),
        ("Balanced accuracy", found.balanced_accuracy, found.balanced_interval),
    ):
        click.echo(f"{name}: {value:.1%} (95% interval: {low:.1%} to {high:.1%})")
    if found.scenes < found.images:
        click.echo(f"The intervals count the {found.scenes:,} scenes that the images show.")
    baseline = baseline_score((each.images for each in found.per_class), "accuracy")
    click.echo(f"Always answering the most common class: {baseline:.1%}\n")
    classes = [(each.name, each.images, _percent(each.recall), _percent(each.precision)) for each in found.per_class]
    print_table(stdout, ["class", "images", "recall", "precision"], classes)
    if found.mistakes:
        more = f", of which the {_MISTAKES_SHOWN} most confident follow; --json lists all"
        click.echo(f"\nMistakes: {len(found.mistakes):,}{more if len(found.mistakes) > _MISTAKES_SHOWN else ''}")
        rows = [(each.image, each.label, each.answer, _percent(each.probability)) for each in found.mistakes]
        print_table(stdout, ["image", "label", "answer", "probability"], rows[:_MISTAKES_SHOWN])


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"
