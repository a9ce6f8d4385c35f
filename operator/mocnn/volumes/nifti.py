"""Reads a NIfTI file into one orientation and unit, and writes a mask back onto that file's own grid."""

import errno
import math
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import nibabel
import numpy as np
from nibabel import orientations
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError
from numpy.typing import NDArray

from mocnn.api.errors import InputError
from mocnn.images import UnusableImageError

MAX_VOXELS = 2**29
_MILLIMETRES = {"meter": 1000, "mm": 1, "micron": 0.001, "unknown": 1}
_SIGNATURE = b"mocnn mask"
_DAMAGE = (
    *(UnusableImageError, ImageFileError, HeaderDataError, orientations.OrientationError),
    *(OSError, EOFError, KeyError, TypeError, ValueError, zlib.error),
)


class Scan(NamedTuple):
    """A scan is the content of one file, turned to RAS."""

    voxels: NDArray[np.float32]
    """Channels first."""
    affine: NDArray[np.float64]
    """In the header's own unit."""
    unit: float
    """That unit, in millimetres."""
    header: Any
    """As it was stored."""

    @property
    def spacing(self) -> tuple[float, ...]:
        return tuple((self.unit * np.linalg.norm(self.affine[:3, :3], axis=0)).tolist())

    def lies_on(self, other: "Scan") -> bool:
        """Returns whether it does, to within half a voxel.

        Many tools copy a header's numbers and drop its unit, so either reading will do.
        """
        tolerance = min(other.spacing) / 2
        units = (self.unit, other.unit)
        return any(np.allclose(unit * self.affine[:3], other.unit * other.affine[:3], atol=tolerance) for unit in units)


def refusal(problem: str, *, subject: str, named: str) -> InputError:
    """`problem` begins with {}, for the files' names or, where those must not be told, for the subject."""
    return InputError("InvalidDataset", problem.replace("{}", named, 1), nameless=problem.replace("{}", subject, 1))


def read_scan(path: str, read: Callable[[str], bytes], scratch: Path, *, with_units: bool = True) -> Scan:
    """Release 0.1.0 read no units, and took every header's numbers as they are."""
    copy = scratch / ("volume.nii.gz" if path.casefold().endswith(".gz") else "volume.nii")
    try:
        copy.write_bytes(read(path))
        stored: Any = nibabel.load(copy, mmap=False)
        if math.prod(stored.shape) > MAX_VOXELS:
            problem = f"has more than {MAX_VOXELS:,} voxels. Crop or resample it."
            raise InputError("DatasetTooLarge", f"{path} {problem}", nameless=f"A volume {problem}")
        if stored.ndim < 3 or sum(side > 1 for side in stored.shape[3:]) > 1:
            raise ValueError(f"it has {stored.ndim} dimensions, and not 3, or 4 with channels")
        unit = _MILLIMETRES[stored.header.get_xyzt_units()[0]] if with_units else 1
        image = nibabel.as_closest_canonical(stored)  # type: ignore[no-untyped-call]
        voxels = np.nan_to_num(image.get_fdata(dtype=np.float32), posinf=0, neginf=0)
    except _DAMAGE as error:
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise
        cause = str(error).replace(str(copy), "it")[:200]
        raise InputError(
            "InvalidDataset",
            f"{path} is not a usable NIfTI volume: {cause}. Repair or remove it.",
            nameless="A file is not a usable NIfTI volume. Repair or remove it.",
        ) from None
    return Scan(np.moveaxis(voxels.reshape(*image.shape[:3], -1), -1, 0), image.affine, unit, stored.header)


def write_mask(mask: NDArray[np.uint8], scan: Scan, path: Path) -> None:
    """Of the scan's header, it takes only what places the voxels."""
    stored = orientations.io_orientation(scan.header.get_best_affine())  # type: ignore[no-untyped-call]
    turn = orientations.ornt_transform(orientations.axcodes2ornt("RAS"), stored)  # type: ignore[no-untyped-call]
    image: Any = nibabel.Nifti1Image(orientations.apply_orientation(mask, turn), None)  # type: ignore[no-untyped-call]
    image.header.set_zooms(scan.header.get_zooms()[:3])
    image.set_qform(*scan.header.get_qform(coded=True))
    image.set_sform(*scan.header.get_sform(coded=True))
    image.header["xyzt_units"], image.header["descrip"] = scan.header["xyzt_units"], _SIGNATURE
    nibabel.save(image, path)


def is_own_mask(path: Path) -> bool:
    """Returns whether `write_mask` wrote it."""
    try:
        image: Any = nibabel.load(path)
    except _DAMAGE:
        return False
    return bool(image.header["descrip"] == _SIGNATURE)
