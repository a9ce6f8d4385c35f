"""Which files of a folder belong to a dataset."""

import os
from collections.abc import Iterator
from pathlib import Path

from mocnn.api.errors import InputError

LABELS_FILE = "labels.csv"
MAX_FILES = 2_000_000
MAX_FILE_BYTES = 512 * 2**20
MAX_TOTAL_BYTES = 256 * 2**30

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "lost+found", "@eadir", "$recycle.bin", "system volume information"}
_READABLE = "jpg jpeg jpe jfif png webp bmp tif tiff gif avif heic heif ppm pgm pbm"
# Images all the same: these are reported as skipped, and not passed over in silence like a README.
_UNREADABLE = "jxl jp2 svg psd tga dcm dng cr2 cr3 nef arw"
_SUFFIXES = {*_READABLE.split(), *_UNREADABLE.split()}


def is_clutter(name: str) -> bool:
    """Returns whether it was left behind by an operating system or an editor."""
    return name.startswith(".") or name.casefold() in _CLUTTER


def is_image(path: str) -> bool:
    return path.rpartition(".")[2].casefold() in _SUFFIXES


def is_volume(path: str) -> bool:
    return path.casefold().endswith((".nii", ".nii.gz"))


def check_limits(files: int, total_bytes: int) -> None:
    if files > MAX_FILES:
        raise InputError("DatasetTooLarge", f"The source holds more than {MAX_FILES:,} files. Search on a sample.")
    if total_bytes > MAX_TOTAL_BYTES:
        raise InputError(
            "DatasetTooLarge", f"The source unpacks to more than {MAX_TOTAL_BYTES >> 30} GiB. Search on a sample."
        )


def walk(root: Path) -> Iterator[str]:
    """Paths below `root`, in order, with a closing slash on folders. Links are followed, but not in circles."""
    for count, path in enumerate(_walk(root, "", frozenset()), start=1):
        check_limits(count, 0)
        yield path


def _walk(folder: Path, prefix: str, ancestors: frozenset[Path]) -> Iterator[str]:
    ancestors |= {folder.resolve()}
    try:
        with os.scandir(folder) as listing:
            entries = sorted((entry.name, entry.is_dir()) for entry in listing if not is_clutter(entry.name))
    except OSError as error:
        raise InputError("SourceUnreadable", f"Cannot list {folder}: {error.strerror}.") from None
    for name, is_folder in entries:
        if not is_folder:
            yield prefix + name
        elif (folder / name).resolve() not in ancestors:
            yield f"{prefix}{name}/"
            yield from _walk(folder / name, f"{prefix}{name}/", ancestors)
