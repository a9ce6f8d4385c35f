"""A folder, an S3 prefix, a zip or a tar, as one thing: paths, and a way to read each.

An archive is never unpacked by name, so nothing in it can choose where a byte is written.
"""

import errno
import lzma
import os
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Generic, TypeVar

from mocnn.api.dataset import DatasetSpec
from mocnn.api.errors import BlockedError, InputError
from mocnn.datasets.collection import invalid
from mocnn.datasets.workspace import Workspace
from mocnn.images import MAX_FILE_BYTES, UnusableImageError, check_limits, is_clutter, walk
from mocnn.store import S3Settings, S3Store
from mocnn.tasks.base import SOURCE_ENV_PREFIX, SOURCE_MOUNT

_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, NotImplementedError)

Handle = TypeVar("Handle")


class Files(Generic[Handle]):
    def __init__(self, entries: Iterable[tuple[str, int, Handle]], read: Callable[[Handle], bytes]) -> None:
        """Each entry is a path (a folder's ends in a slash), a size, and what `read` takes."""
        self._read, self.is_archive = read, False
        self._handles: dict[str, Handle | None] = {}
        total = 0
        for count, (path, size, handle) in enumerate(entries, start=1):
            total += size
            check_limits(count, total)
            if tidy := tidy_path(path):
                self._handles[tidy] = handle if size <= MAX_FILE_BYTES else None

    @property
    def paths(self) -> list[str]:
        return sorted(self._handles)

    def read(self, path: str) -> bytes:
        if (handle := self._handles[path]) is None:
            raise UnusableImageError(f"over the limit of {MAX_FILE_BYTES >> 20} MiB")
        try:
            return self._read(handle)
        except _DAMAGE as error:
            raise UnusableImageError(f"unreadable ({getattr(error, 'strerror', None) or error})") from None


def tidy_path(path: str) -> str | None:
    """One spelling, whichever system wrote it. None for clutter."""
    slashed = path.replace("\\", "/")
    parts = [part for part in slashed.split("/") if part not in ("", ".")]
    if ".." in parts:
        raise invalid(f"The path {path!r} leads outside the dataset. Keep everything in one folder.")
    if not parts or any(map(is_clutter, parts)):
        return None
    text = "/".join(parts).encode(errors="backslashreplace").decode()
    return unicodedata.normalize("NFC", text) + ("/" if slashed.endswith("/") else "")


def open_files(spec: DatasetSpec, workspace: Workspace, stack: ExitStack) -> Files[Any]:
    source = spec.source
    if source.startswith("s3://"):
        return _s3(source, bool(spec.secret_name), workspace, stack)
    on_claim = source.startswith("pvc://")
    path = Path(f"{SOURCE_MOUNT}/{source.removeprefix('pvc://').partition('/')[2]}" if on_claim else source)
    if os.path.isdir(path):  # noqa: PTH112 (unlike Path's, it doesn't raise on a parent that can't be read)
        return Files(_folder_entries(path, workspace), lambda name: (path / name).read_bytes())
    if not os.access(path, os.R_OK):
        raise InputError("SourceNotFound", f"{source} does not exist, or user {os.getuid()} may not read it.")
    return _archive(path, source, workspace, stack)


def _folder_entries(root: Path, workspace: Workspace) -> Iterator[tuple[str, int, str]]:
    for name in walk(root):
        workspace.heartbeat()
        path = root / name
        if name.endswith("/") or not path.exists():  # a broken link is named when it fails to read
            yield name, 0, name
        elif path.is_file():  # reading a pipe would never end
            yield name, path.stat().st_size, name


def _s3(source: str, own_secret: bool, workspace: Workspace, stack: ExitStack) -> Files[Any]:
    store, key = S3Store.holding(source, S3Settings.read(os.environ, SOURCE_ENV_PREFIX if own_secret else ""))

    def entries() -> Iterator[tuple[str, int, str]]:
        for entry in store.entries(key):
            workspace.heartbeat()
            yield entry.key.removeprefix(key), entry.size, entry.key

    try:
        files = Files(entries(), lambda name: workspace.with_retries(store.read, name) or b"")
        if files.paths:
            return files
        if key and (archive := store.fetch(key, workspace.scratch)):
            return _archive(archive, source, workspace, stack)
    except BlockedError as error:
        if error.reason != "BucketMissing":
            raise
    raise InputError("SourceNotFound", f"There is nothing at {source}. `mocnn upload` puts a folder in the bucket.")


def _archive(path: Path, source: str, workspace: Workspace, stack: ExitStack) -> Files[Any]:
    try:
        # Tar first: one that ends with a zip inside would pass for a zip.
        files: Files[Any] = _tar(path, workspace, stack) if tarfile.is_tarfile(path) else _zip(path, stack)
    except UnicodeDecodeError:
        raise invalid(f"The file names in {source} are not UTF-8. Unpack it and use the folder.") from None
    except _DAMAGE as error:
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise
        raise invalid(f"{source} is neither a folder nor a whole zip or tar file: {error}.") from None
    files.is_archive = True
    return files


def _zip(path: Path, stack: ExitStack) -> Files[zipfile.ZipInfo]:
    archive = stack.enter_context(zipfile.ZipFile(path, metadata_encoding="utf-8"))
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise invalid("The zip file has a password. Pack it without one.")

    def read(member: zipfile.ZipInfo) -> bytes:
        with archive.open(member) as file:
            return file.read(member.file_size)  # no further, whatever it really inflates to

    return Files(((member.filename, member.file_size, member) for member in archive.infolist()), read)


def _tar(path: Path, workspace: Workspace, stack: ExitStack) -> Files[tuple[int, int]]:
    """A compressed tar reads only forward, so its contents are copied into one scratch file."""
    spool = stack.enter_context((workspace.scratch / "spool").open("w+b"))
    places: dict[str, tuple[int, int]] = {}

    def entries(archive: tarfile.TarFile) -> Iterator[tuple[str, int, tuple[int, int]]]:
        while member := archive.next():
            workspace.heartbeat()
            archive.members.clear()  # type: ignore[attr-defined]  # or every header stays in memory
            place = places.get(member.linkname, (0, 0)) if member.islnk() else (spool.tell(), member.size)
            places[member.name] = place
            yield member.name + "/" * member.isdir(), member.size, place
            if member.isfile() and member.size <= MAX_FILE_BYTES and (content := archive.extractfile(member)):
                spool.write(content.read())
        spool.flush()
        if archive.fileobj.tell() < archive.offset + tarfile.BLOCKSIZE:
            raise EOFError("it is cut short")

    with tarfile.open(path) as archive:
        return Files(entries(archive), lambda place: os.pread(spool.fileno(), place[1], place[0]))
