"""How much is ever read from a bucket. Whoever holds its key can put anything there."""

from mocnn.store.base import CorruptError

DOCUMENT_BYTES = 150 * 10**6
"""Of a state, a result or any other JSON object. The operator reads nothing else."""
DOCUMENT_VALUES = 12 * 10**6
"""Parsing takes memory by the value, and `[0,0,0]` holds far more values for its size than any state."""
MEMORY_BYTES = 4 * 10**9
"""Of any other object that is read into memory, such as a model."""
FILE_BYTES = 10**12
"""Of an object that is copied to disk, such as an archive or an array."""
REPLY_BYTES = 8 * 10**6
"""Of a reply that is no object: an error, or one page of a listing."""
LISTED_OBJECTS = 4 * 10**6


class TooLargeError(CorruptError):
    def __init__(self, key: str, limit: int, unit: str = "bytes") -> None:
        super().__init__("ObjectTooLarge", f"{key} is over the limit of {limit:,} {unit}.")


def memory_limit(key: str) -> int:
    return DOCUMENT_BYTES if _is_document(key) else MEMORY_BYTES


def check_content(key: str, content: bytes) -> None:
    """Writes are checked too, so that nothing is stored that could not be read back."""
    if len(content) > memory_limit(key):
        raise TooLargeError(key, memory_limit(key))
    may_hold_too_many = _is_document(key) and len(content) > DOCUMENT_VALUES
    if may_hold_too_many and sum(map(content.count, (b",", b"[", b"{"))) > DOCUMENT_VALUES:
        raise TooLargeError(key, DOCUMENT_VALUES, "values")


def _is_document(key: str) -> bool:
    return key.endswith(".json")
