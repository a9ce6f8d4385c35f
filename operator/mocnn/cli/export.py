"""mocnn export: converts a fetched model for another runtime."""

import random
from contextlib import ExitStack, suppress
from pathlib import Path

import click
import numpy as np

from mocnn.api.errors import InputError
from mocnn.cli.console import say
from mocnn.datasets.collection import Collection, Sample
from mocnn.datasets.workspace import temporary_workspace
from mocnn.documents import cards
from mocnn.exporters import EXPORTERS
from mocnn.exporters.base import Logits, Network
from mocnn.exporters.samples import Samples
from mocnn.images import UnusableImageError, is_image, preprocess
from mocnn.library.predictor import Predictor
from mocnn.library.truth import check_labels, spec_for, truth_of
from mocnn.problems import Classification, Targets

_MOST_IMAGES = 256
_COSTLY_LOSS, _COSTLY_CHANGES = 0.03, 0.1
"""Of the score, and of answers. Less than this is within the luck of a hundred images."""


@click.command()
@click.argument("model", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--format", "name", required=True, type=click.Choice(list(EXPORTERS)), help="What to convert to.")
@click.option("--images", metavar="SOURCE", help="Images to check it on, in place of the model's held-out ones.")
@click.option("--force", is_flag=True, help="Replace files that are there and differ.")
def export(model: Path, name: str, images: str | None, force: bool) -> None:
    """Convert a fetched model for another runtime, and check the result. MODEL is a fetched folder."""
    exporter, predictor = EXPORTERS[name], Predictor(model / cards.ONNX)
    onnx_file, classes, preprocessing = (model / cards.ONNX).read_bytes(), predictor.classes, predictor.preprocessing
    samples = _read(images, predictor) if images else Samples.held_out(model, onnx_file)
    if not samples:
        lack = "This machine has none of the model's held-out images"
        if exporter.quantises:
            raise InputError("ImagesNeeded", f"{lack}, and int8 takes its ranges from real ones. Give --images SOURCE.")
        say(f"{lack}. To check it on real ones, give --images SOURCE.")
        samples = Samples.made_up(preprocessing.image_size)

    network = Network(onnx_file, classes, samples.squares)
    files, logits = exporter.export(network)
    for file, content in files.items():
        if not force and (model / file).exists() and (model / file).read_bytes() != content:
            raise InputError("OutputExists", f"{model / file} exists and differs. Use --force.")
    _report(exporter.files[0], logits, network.logits, samples, predictor.problem)
    say(exporter.usage)
    for file, content in files.items():
        (model / file).write_bytes(content)
        click.echo(model / file)


def _report(file: str, logits: Logits, expected: Logits, samples: Samples, problem: Classification) -> None:
    answers, original = (problem.answers(problem.probabilities(each)) for each in (logits, expected))
    changes, loss, metric = _share_changed(answers, original, problem), 0.0, cards.metric_name(problem.metric)
    say(f"Checked {file} in its own runtime, on {len(answers)} {samples.description}.")
    say(f"It answers {1 - changes:.1%} as {cards.ONNX} does, with logits within {np.abs(logits - expected).max():.2g}.")
    if samples.labels is not None:
        score, before = (problem.score(samples.labels, each) for each in (logits, expected))
        say(f"Its {metric} on them is {score:.1%}, and that of {cards.ONNX} is {before:.1%}.")
        loss = before - score
    if loss > _COSTLY_LOSS or changes > _COSTLY_CHANGES:
        say(
            "Warning: int8 costs this network much accuracy. Use a float format if the device allows it, "
            "or search again with `int8: true` and a cap, for a network that suits int8."
        )


def _share_changed(answers: Targets, original: Targets, problem: Classification) -> float:
    """Of the classes that were answered. By images, it would grow with the number of classes that each has."""
    pairs = [[{*problem.classes_in(each)} for each in pair] for pair in zip(answers, original, strict=True)]
    changed = sum(max(len(new - old), len(old - new)) for new, old in pairs)
    return changed / max(1, sum(max(len(new), len(old)) for new, old in pairs))


def _read(source: str, predictor: Predictor) -> Samples:
    """Some images of any source, from outside its train split if it has another. Labels are used if all are known."""
    # Slow to import, and few commands need them.
    from mocnn.datasets.sources.files import open_files
    from mocnn.datasets.sources.source import labelled_files

    with temporary_workspace() as workspace, ExitStack() as stack:
        spec = spec_for(predictor, source, {}, workspace.scratch)
        try:
            found = stack.enter_context(labelled_files(spec))
        except InputError as error:
            if error.reason != "InvalidDataset":
                raise
            files = open_files(spec, workspace, stack)
            found = Collection([Sample(path, "") for path in files.paths if is_image(path)], files.read)
        wanted = [each for each in found.samples if each.split != "train"] or found.samples
        squares, chosen = [], []
        for sample in random.Random(0).sample(wanted, len(wanted)):
            with suppress(UnusableImageError):
                squares.append(preprocess(found.read(sample.path), predictor.preprocessing))
                chosen.append(sample)
            if len(squares) == _MOST_IMAGES:
                break
    if not squares:
        raise InputError("InvalidDataset", f"{source} holds no image that can be read.")
    try:
        check_labels(predictor, chosen)
        return Samples(np.stack(squares), truth_of(chosen, predictor.classes, predictor.problem), f"images of {source}")
    except InputError:
        return Samples(np.stack(squares), None, f"images of {source}, which are not labelled with its classes")
