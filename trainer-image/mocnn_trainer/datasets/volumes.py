"""Reads NIfTI volumes in the layout of the Medical Segmentation Decathlon: imagesTr/ beside labelsTr/."""

import errno
import hashlib
import math
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import nibabel
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.orientations import OrientationError
from nibabel.spatialimages import HeaderDataError
from numpy.typing import NDArray

from mocnn.api.errors import InputError
from mocnn.datasets.collection import invalid, some
from mocnn.datasets.files import Files
from mocnn.images import UnusableImageError, is_volume

MAX_VOXELS = 2**29
MAX_LABEL = 255
_DAMAGE = (
    *(UnusableImageError, ImageFileError, HeaderDataError, OrientationError),
    *(OSError, EOFError, TypeError, ValueError, zlib.error),
)


class Volume(NamedTuple):
    """Turned to RAS."""

    voxels: NDArray[np.float32]
    """Channels first."""
    labels: NDArray[np.uint8]
    spacing: tuple[float, ...]

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.voxels.tobytes()).hexdigest()


def read_volumes(files: Files[Any], scratch: Path) -> Iterator[Volume]:
    images, labels = (_cases(files.paths, folder) for folder in ("imagesTr", "labelsTr"))
    if not images:
        raise invalid("A unet needs NIfTI files (.nii or .nii.gz) in imagesTr/, and their labels in labelsTr/.")
    if lone := sorted((images | labels)[case] for case in images.keys() ^ labels.keys()):
        raise invalid(f"These have no partner of the same name in imagesTr/ or labelsTr/: {some(lone)}.")
    for case, path in images.items():
        (voxels, affine), (marks, placed) = _read(files, path, scratch), _read(files, labels[case], scratch)
        if marks.shape != (1, *voxels.shape[1:]):
            raise invalid(f"{labels[case]} has the shape {marks.shape[1:]}, and its image {voxels.shape[1:]}.")
        spacing = np.linalg.norm(affine[:3, :3], axis=0)
        if not np.allclose(affine[:3], placed[:3], atol=spacing.min() / 2):
            raise invalid(
                f"By their headers, {labels[case]} and its image lie in different places. Resample the labels."
            )
        whole = marks[0].round()
        if not np.allclose(marks[0], whole, atol=0.01) or whole.min() < 0 or whole.max() > MAX_LABEL:
            raise invalid(f"{labels[case]} must hold whole numbers from 0, the background, to {MAX_LABEL}.")
        yield Volume(voxels, whole.astype(np.uint8), tuple(spacing.tolist()))


def _cases(paths: list[str], folder: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for path in filter(is_volume, paths):
        if PurePosixPath(path).parent.name.casefold() == folder.casefold():
            case = PurePosixPath(path).name.casefold().removesuffix(".gz")
            if found.setdefault(case, path) != path:
                raise invalid(f"Both {found[case]} and {path} are there. Keep one.")
    return found


def _read(files: Files[Any], path: str, scratch: Path) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    copy = scratch / ("volume.nii.gz" if path.casefold().endswith(".gz") else "volume.nii")
    try:
        copy.write_bytes(files.read(path))
        image: Any = nibabel.load(copy, mmap=False)
        if math.prod(image.shape) > MAX_VOXELS:
            raise InputError("DatasetTooLarge", f"{path} has more than {MAX_VOXELS:,} voxels. Crop or resample it.")
        if image.ndim < 3 or sum(side > 1 for side in image.shape[3:]) > 1:
            raise ValueError(f"it has {image.ndim} dimensions, and not 3, or 4 with channels")
        image = nibabel.as_closest_canonical(image)  # type: ignore[no-untyped-call]
        voxels = np.nan_to_num(image.get_fdata(dtype=np.float32), posinf=0, neginf=0)
    except _DAMAGE as error:
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise
        cause = str(error).replace(str(copy), "it")[:200]
        raise invalid(f"{path} is not a usable NIfTI volume: {cause}. Repair or remove it.") from None
    return np.moveaxis(voxels.reshape(*image.shape[:3], -1), -1, 0), image.affine
