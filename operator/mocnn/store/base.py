"""The interface of a store: objects by key, with atomic writes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from mocnn.api.errors import MocnnError, explain
from mocnn.documents.base import Stored

Document = TypeVar("Document", bound=Stored)
_EXPLAINED_FAULTS = 100  # listing them takes over a kilobyte each

Progress = Callable[[int], None]
"""It is told of each further number of bytes sent, from any thread. A negative one takes back what is sent again."""


@dataclass(frozen=True)
class Entry:
    """What a store knows of an object, short of its content."""

    key: str
    size: int
    version: str
    """Changes whenever the content does."""
    modified: datetime | None = field(default=None, repr=False, compare=False)
    """It is not in the repr, from which `mocnn run` tells whether a source has changed."""


class CorruptError(MocnnError):
    """An object is not what its key says that it is."""


def parse(key: str, content: bytes, kind: type[Document]) -> Document:
    try:
        return kind.from_bytes(content)
    except ValidationError as error:
        count = error.error_count()
        fault = explain(error)[:300] if count <= _EXPLAINED_FAULTS else f"it has {count:,} faults"
    except (LookupError, TypeError, AttributeError, ValueError):  # migrating runs before validating
        fault = "it is not JSON with the fields of its format"
    raise CorruptError(f"Corrupt{kind.__name__}", f"{key} is damaged: {fault}")


class Store(ABC):
    """Writes are atomic. Any call raises BlockedError when the storage itself is at fault."""

    @abstractmethod
    def read(self, key: str) -> bytes | None: ...

    @abstractmethod
    def write(self, key: str, content: bytes) -> str:
        """Returns the version that `stat` gives until the object changes again."""

    @abstractmethod
    def fetch(self, key: str, scratch: Path) -> Path | None:
        """A file to read the object from: the store's own, or a copy made under `scratch`."""

    @abstractmethod
    def upload(self, key: str, file: Path, progress: Progress | None = None) -> None: ...

    @abstractmethod
    def stat(self, key: str) -> Entry | None:
        """An object's size and version, without reading it."""

    @abstractmethod
    def entries(self, folder: str) -> Iterator[Entry]:
        """Every object below a folder, at any depth."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """Deleting what isn't there is no error."""

    def load(self, key: str, kind: type[Document]) -> Document | None:
        content = self.read(key)
        return None if content is None else parse(key, content, kind)

    def save(self, key: str, document: Stored) -> None:
        self.write(key, document.to_bytes())

    def delete_folder(self, folder: str) -> None:
        for entry in self.entries(folder):
            self.delete(entry.key)
