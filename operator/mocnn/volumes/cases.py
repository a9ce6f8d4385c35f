"""Pairs scans with their labels, in the layout of the Medical Segmentation Decathlon and of nnU-Net."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mocnn.api.errors import InputError
from mocnn.api.text import some
from mocnn.images import is_volume
from mocnn.volumes.nifti import Scan, read_scan, refusal

MAX_LABEL = 255
_SUFFIX = re.compile(r"\.nii(\.gz)?$", re.IGNORECASE)
_CHANNEL = re.compile(r"_\d{4}$")


class Case(NamedTuple):
    """A case is the files of one labelled scan."""

    name: str
    """Its path below labelsTr/, without the suffix."""
    images: list[str]
    """One file, or one for each channel."""
    labels: str


class Volume(NamedTuple):
    """A volume is a scan with its labels, on one grid."""

    scan: Scan
    labels: NDArray[np.uint8]

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.scan.voxels.tobytes()).hexdigest()


def without_suffix(path: str) -> str:
    return _SUFFIX.sub("", path)


def without_channel(name: str) -> str:
    """nnU-Net keeps each channel in a file of its own, named NAME_0000, NAME_0001 and so on."""
    return _CHANNEL.sub("", name)


def find_cases(paths: Sequence[str]) -> list[Case]:
    images, labels = (_files_in(folder, paths) for folder in ("imagesTr", "labelsTr"))
    if not images:
        need = "A unet needs NIfTI files (.nii or .nii.gz) in imagesTr/, and their labels in labelsTr/."
        raise InputError("InvalidDataset", need, nameless=need)
    channels: dict[str, list[str]] = defaultdict(list)
    for name in sorted(images):
        channels[name if name in labels else without_channel(name)].append(name)
    lone = [images[each] for name in channels.keys() - labels.keys() for each in channels[name]]
    if lone := sorted(lone + [labels[name] for name in labels.keys() - channels.keys()]):
        problem = "{} have no partner of the same name in imagesTr/ or labelsTr/."
        count = f"{len(lone):,} of {len(images) + len(labels):,} files"
        raise refusal(problem, subject=count, named=f"{count} ({some(lone)})")

    endings = {name: [each.removeprefix(name) for each in files] for name, files in channels.items()}
    expected = max(endings.values(), key=len)
    if len(expected) > 1 and (odd := [labels[name] for name in endings if endings[name] != expected]):
        problem = f"{{}} lack one of the {len(expected)} channel files that another scan has."
        raise refusal(problem, subject=f"{len(odd):,} scans", named=f"The scans of {some(odd)}")
    return [Case(name, [images[each] for each in files], labels[name]) for name, files in channels.items()]


def read_channels(paths: Sequence[str], read: Callable[[str], bytes], scratch: Path, *, with_units: bool) -> Scan:
    first, *others = (read_scan(path, read, scratch, with_units=with_units) for path in paths)
    for path, other in zip(paths[1:], others, strict=True):
        if other.voxels.shape[1:] != first.voxels.shape[1:] or not other.lies_on(first):
            problem = "{} lies on another grid than its scan's first channel. Resample it."
            raise refusal(problem, subject="A channel's file", named=path)
    return first._replace(voxels=np.concatenate([each.voxels for each in (first, *others)])) if others else first


def read_case(case: Case, read: Callable[[str], bytes], scratch: Path, *, with_units: bool = True) -> Volume:
    def bad_labels(problem: str) -> InputError:
        return refusal(problem, subject="A file of labels", named=case.labels)

    scan = read_channels(case.images, read, scratch, with_units=with_units)
    marks = read_scan(case.labels, read, scratch, with_units=with_units)
    if len(marks.voxels) > 1:
        raise bad_labels(
            f"{{}} has {len(marks.voxels)} channels, as if one for each class. Labels need one channel, which holds "
            "each voxel's class as a number."
        )
    if marks.voxels.shape[1:] != scan.voxels.shape[1:]:
        raise bad_labels(f"{{}} has the shape {marks.voxels.shape[1:]}, and its image {scan.voxels.shape[1:]}.")
    if not marks.lies_on(scan):
        raise bad_labels("{} and its image lie in different places, by their headers. Resample the labels.")
    whole = marks.voxels[0].round()
    if not np.allclose(marks.voxels[0], whole, atol=0.01) or whole.min() < 0 or whole.max() > MAX_LABEL:
        raise bad_labels(f"{{}} must hold whole numbers from 0, the background, to {MAX_LABEL}.")
    return Volume(scan, whole.astype(np.uint8))


def _files_in(folder: str, paths: Iterable[str]) -> dict[str, str]:
    """Returns them by their path below that folder, in lower case and without the suffix."""
    found: dict[str, str] = {}
    for path in filter(is_volume, paths):
        *folders, file = PurePosixPath(without_suffix(path).casefold()).parts
        below: list[str] = []
        while folders and folders[-1] != folder.casefold():
            below.insert(0, folders.pop())
        if folders[-1:] == [folder.casefold()] and (other := found.setdefault("/".join([*below, file]), path)) != path:
            raise refusal("{} stand for the same scan. Keep one.", subject="Two files", named=f"{other} and {path}")
    return found
