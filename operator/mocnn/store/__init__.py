"""Where state, data and results live: a bucket or a directory, behind one small interface."""

from mocnn.store.base import CorruptError, Entry, Store
from mocnn.store.directory import DirectoryStore
from mocnn.store.s3 import S3Store
from mocnn.store.settings import S3Settings

__all__ = ["CorruptError", "DirectoryStore", "Entry", "S3Settings", "S3Store", "Store"]
