"""mocnn predict and mocnn evaluate, for a model that segments volumes."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean

import click

from mocnn.api.dataset import DatasetSpec
from mocnn.api.errors import InputError
from mocnn.api.text import printable
from mocnn.cli.console import print_table, say, stdout
from mocnn.datasets.sources.files import open_files
from mocnn.datasets.workspace import temporary_workspace
from mocnn.images import MAX_FILE_BYTES, UnusableImageError, is_volume, walk
from mocnn.volumes.cases import find_cases, read_case, read_channels, without_channel, without_suffix
from mocnn.volumes.dice import dice_by_class, mean_dice
from mocnn.volumes.nifti import is_own_mask, write_mask
from mocnn.volumes.segmenter import Segmenter

_LABEL_FOLDERS = {"labelstr", "labelsts"}


def predict(folder: Path, paths: Sequence[Path], output: Path | None, as_json: bool) -> None:
    """Write a mask for each scan into `output`."""
    segmenter = Segmenter(folder)
    scans = _scans_by_mask(paths, output or Path("masks"), segmenter.channels)
    written = []
    with temporary_workspace() as workspace:
        for target, files in scans.items():
            try:
                scan = read_channels(files, _read_file, workspace.scratch, with_units=segmenter.with_units)
                mask = segmenter.segment(scan)
            except InputError as error:
                say(error.message if files[0] in error.message else f"{files[0]}: {error.message}")
                continue
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                write_mask(mask, scan, target)
            except OSError as error:
                raise InputError("OutputUnusable", f"Cannot write {target}: {error.strerror}.") from None
            written.append({"image": files[0], "mask": str(target)})
            if not as_json:
                click.echo(f"{printable(files[0])}\t{printable(str(target))}")
    if as_json:
        click.echo(json.dumps(written, indent=2))
    if len(written) < len(scans):
        raise InputError("InvalidImage", f"{len(scans) - len(written)} of the scans could not be segmented.")


def evaluate(folder: Path, source: str, as_json: bool) -> None:
    """Score the masks that `predict` would write for imagesTr/ against labelsTr/."""
    segmenter, scores = Segmenter(folder), {}
    with temporary_workspace() as workspace, ExitStack() as stack:
        files = open_files(DatasetSpec(source=source), workspace, stack)
        for case in find_cases(files.paths):
            scan, labels = read_case(case, files.read, workspace.scratch, with_units=segmenter.with_units)
            scores[case.images[0]] = by_class = dice_by_class(segmenter.segment(scan), labels)
            if unknown := sorted(by_class.keys() - set(segmenter.labels.tolist())):
                known = segmenter.labels.tolist()
                raise InputError("InvalidDataset", f"{case.labels} has the labels {unknown}; the model knows {known}.")

    per_class = {
        label: fmean(found)
        for label in segmenter.labels.tolist()
        if (found := [each[label] for each in scores.values() if label in each])
    }
    dice = mean_dice(scores.values())
    if as_json:
        summary = {
            "dice": dice,
            "volumes": len(scores),
            "perClass": [{"name": str(label), "dice": value} for label, value in per_class.items()],
            "perVolume": [{"image": path, "dice": mean_dice([each])} for path, each in scores.items()],
        }
        click.echo(json.dumps(summary, indent=2))
    else:
        click.echo(f"Volumes: {len(scores):,}\nDice: {dice:.3f}\n")
        print_table(stdout, ["class", "Dice"], [(label, f"{value:.3f}") for label, value in per_class.items()])


def _scans_by_mask(paths: Sequence[Path], output: Path, channels: int) -> dict[Path, list[str]]:
    """Each mask to write, with the files of its scan. It never replaces a file that is not one of our masks."""
    scans: dict[Path, dict[str, str]] = defaultdict(dict)
    for path in dict.fromkeys(paths):
        for file, name in _volumes_in(path) if path.is_dir() else [(path, path.name)]:
            stem = without_suffix(name)
            target = output / f"{without_channel(stem) if channels > 1 else stem}.nii.gz"
            if (other := scans[target].setdefault(stem, str(file))) != str(file):
                raise InputError("OutputUnusable", f"{other} and {file} would share {target}. Give one at a time.")
    if not scans:
        raise InputError("InvalidImage", "No NIfTI files (.nii or .nii.gz) found.")
    if taken := next((target for target in scans if target.exists() and not is_own_mask(target)), None):
        raise InputError(
            "OutputUnusable", f"{taken} exists, and is not a mask that mocnn wrote. Give another --output."
        )
    return {target: [files[stem] for stem in sorted(files)] for target, files in scans.items()}


def _volumes_in(folder: Path) -> list[tuple[Path, str]]:
    """Without labels, or the masks of an earlier run."""
    names = (name for name in walk(folder) if is_volume(name) and _LABEL_FOLDERS.isdisjoint(name.casefold().split("/")))
    return [(folder / name, name) for name in names if not is_own_mask(folder / name)]


def _read_file(path: str) -> bytes:
    if Path(path).stat().st_size > MAX_FILE_BYTES:
        raise UnusableImageError(f"over the limit of {MAX_FILE_BYTES >> 20} MiB")
    return Path(path).read_bytes()
