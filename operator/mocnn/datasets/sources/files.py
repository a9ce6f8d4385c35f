"""A folder, an S3 prefix, a zip or a tar, as one thing: paths, and a way to read each.

An archive is never unpacked by name, so nothing in it can choose where a byte is written.
"""

import errno
import lzma
import os
import stat
import sys
import tarfile
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from mocnn.api.dataset import DatasetSpec
from mocnn.api.errors import BlockedError, InputError
from mocnn.datasets.collection import invalid
from mocnn.datasets.layouts.names import file_name
from mocnn.datasets.scratch import Place, Spool
from mocnn.datasets.workspace import Workspace
from mocnn.images import MAX_FILE_BYTES, UnusableImageError, check_limits, is_clutter, walk
from mocnn.store import S3Settings, S3Store
from mocnn.tasks.base import SOURCE_ENV_PREFIX, SOURCE_MOUNT

NOT_UTF8 = "\\udc"
"""Marks, in a path, each byte that is not UTF-8."""
RENAME_TO_UTF8 = "Rename them, or convert them with a tool such as convmv."

_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, NotImplementedError)
_ZIP_ENCRYPTED = 1

Handle = TypeVar("Handle")


class SourceEntry(NamedTuple, Generic[Handle]):
    """A file, or a folder if its path ends in a slash."""

    path: str
    size: int
    handle: Handle
    is_dead_link: bool = False


class Files(Generic[Handle]):
    """The files of a source. `read` takes an entry's handle."""

    def __init__(self, entries: Iterable[SourceEntry[Handle]], read: Callable[[Handle], bytes], spool: Spool) -> None:
        self.archive_name: str | None = None
        self.dead_links: list[str] = []
        self._read, self._spool = read, spool
        self._handles: dict[str, Handle | None] = {}
        self._embedded: dict[str, Place] = {}
        total = 0
        for count, entry in enumerate(entries, start=1):
            total += entry.size
            check_limits(count, total)
            if path := tidy_path(entry.path):
                self._handles[path] = entry.handle if entry.size <= MAX_FILE_BYTES else None
                if entry.is_dead_link:
                    self.dead_links.append(path)
        self.paths = sorted(self._handles)

    def __contains__(self, path: str) -> bool:
        return path in self._handles

    def embed(self, path: str, content: bytes) -> None:
        """Makes an image that was found inside a table readable by a path."""
        self._embedded[path] = self._spool.append(content)
        check_limits(len(self._embedded), self._spool.end)

    def read(self, path: str) -> bytes:
        if path in self._embedded:
            return self._spool.read(self._embedded[path])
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
    tidy = unicodedata.normalize("NFC", text) + ("/" if slashed.endswith("/") else "")
    return path if tidy == path else tidy  # one string in memory, not two


def open_files(spec: DatasetSpec, workspace: Workspace, stack: ExitStack) -> Files[Any]:
    source = spec.source
    spool = Spool(stack.enter_context(tempfile.TemporaryFile(dir=workspace.scratch)))  # noqa: SIM115
    if source.startswith("s3://"):
        return _s3(spec, spool, workspace, stack)
    on_claim = source.startswith("pvc://")
    path = Path(f"{SOURCE_MOUNT}/{source.removeprefix('pvc://').partition('/')[2]}" if on_claim else source)
    if os.path.isdir(path):  # noqa: PTH112 (unlike Path's, it doesn't raise on a parent that can't be read)
        return Files(_folder_entries(str(path), workspace), lambda name: _read_file(f"{path}/{name}"), spool)
    if not os.access(path, os.R_OK):
        user = "you"
        if sys.platform != "win32":
            user = f"user {os.getuid()}"
        raise InputError("SourceNotFound", f"{source} does not exist, or {user} may not read it.")
    return _archive(path, source, spool, workspace, stack)


# These two take strings: a Path interns each name, which costs time and memory on a million files.
def _read_file(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return file.readall()


def _folder_entries(root: str, workspace: Workspace) -> Iterator[SourceEntry[str]]:
    for name in walk(Path(root)):
        workspace.heartbeat()
        try:
            status = os.stat(f"{root}/{name}")  # noqa: PTH116
        except OSError:
            yield SourceEntry(name, 0, name, is_dead_link=True)
            continue
        if name.endswith("/"):
            yield SourceEntry(name, 0, name)
        elif stat.S_ISREG(status.st_mode):  # reading a pipe would never end
            yield SourceEntry(name, status.st_size, name)


def _s3(spec: DatasetSpec, spool: Spool, workspace: Workspace, stack: ExitStack) -> Files[Any]:
    source = spec.source
    store, key = S3Store.holding(source, S3Settings.read(os.environ, SOURCE_ENV_PREFIX if spec.secret_name else ""))

    def entries() -> Iterator[SourceEntry[str]]:
        for entry in store.entries(key):
            workspace.heartbeat()
            yield SourceEntry(entry.key.removeprefix(key), entry.size, entry.key)

    try:
        files = Files(entries(), lambda name: workspace.with_retries(store.read, name) or b"", spool)
        if files.paths:
            return files
        if key and (archive := store.fetch(key, workspace.scratch)):
            return _archive(archive, source, spool, workspace, stack)
    except BlockedError as error:
        if error.reason != "BucketMissing":
            raise
    raise InputError("SourceNotFound", f"There is nothing at {source}. `mocnn upload` puts a folder in the bucket.")


def _archive(path: Path, source: str, spool: Spool, workspace: Workspace, stack: ExitStack) -> Files[Any]:
    try:
        # Tar first: one that ends with a zip inside would pass for a zip.
        files: Files[Any] = _tar(path, spool, workspace) if tarfile.is_tarfile(path) else _zip(path, spool, stack)
    except UnicodeDecodeError:
        raise invalid(f"Some names in {source} are not UTF-8. Unpack it first. {RENAME_TO_UTF8}") from None
    except _DAMAGE as error:
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise
        raise invalid(f"{source} is neither a folder nor a whole zip or tar file: {error}.") from None
    files.archive_name = file_name(source)
    return files


def _zip(path: Path, spool: Spool, stack: ExitStack) -> Files[zipfile.ZipInfo]:
    archive = stack.enter_context(zipfile.ZipFile(path, metadata_encoding="utf-8"))
    if any(member.flag_bits & _ZIP_ENCRYPTED for member in archive.infolist()):
        raise invalid("The zip file has a password. Pack it without one.")

    def read(member: zipfile.ZipInfo) -> bytes:
        with archive.open(member) as file:
            return file.read(member.file_size)  # no further, whatever it really inflates to

    def entries() -> Iterator[SourceEntry[zipfile.ZipInfo]]:
        for member in archive.infolist():
            unix_mode = member.external_attr >> 16
            yield SourceEntry(member.filename, member.file_size, member, stat.S_ISLNK(unix_mode))

    return Files(entries(), read, spool)


def _tar(path: Path, spool: Spool, workspace: Workspace) -> Files[Place]:
    """A compressed tar reads only forward, so its contents are copied into the spool."""
    places: dict[str, Place] = {}

    def entries(archive: tarfile.TarFile) -> Iterator[SourceEntry[Place]]:
        while member := archive.next():
            workspace.heartbeat()
            archive.members.clear()  # type: ignore[attr-defined]  # or every header stays in memory
            place = places.get(member.linkname, (0, 0)) if member.islnk() else (spool.end, member.size)
            places[member.name] = place
            yield SourceEntry(f"{member.name}/" if member.isdir() else member.name, member.size, place, member.issym())
            if member.isfile() and member.size <= MAX_FILE_BYTES and (content := archive.extractfile(member)):
                spool.append(content.read())
        if archive.fileobj.tell() < archive.offset + tarfile.BLOCKSIZE:
            raise EOFError("it is cut short")

    with tarfile.open(path) as archive:
        return Files(entries(archive), spool.read, spool)
