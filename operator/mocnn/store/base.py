"""The interface of a store: objects by key, with atomic writes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import ValidationError

from mocnn.api.errors import MocnnError, explain
from mocnn.documents.base import Stored

Document = TypeVar("Document", bound=Stored)


class Entry(NamedTuple):
    key: str
    size: int
    version: str
    """Changes whenever the content does."""


class CorruptError(MocnnError):
    pass


def parse(key: str, content: bytes, kind: type[Document]) -> Document:
    try:
        return kind.from_bytes(content)
    except ValidationError as error:
        raise CorruptError(f"Corrupt{kind.__name__}", f"{key} is damaged: {explain(error)[:300]}") from None


class Store(ABC):
    """Writes are atomic. Any call raises BlockedError when the storage itself is at fault."""

    @abstractmethod
    def read(self, key: str) -> bytes | None: ...

    @abstractmethod
    def write(self, key: str, content: bytes) -> None: ...

    @abstractmethod
    def fetch(self, key: str, scratch: Path) -> Path | None:
        """A file to read the object from: the store's own, or a copy made under `scratch`."""

    @abstractmethod
    def upload(self, key: str, file: Path) -> None: ...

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
        for entry in list(self.entries(folder)):
            self.delete(entry.key)
