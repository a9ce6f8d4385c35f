"""What the name of a folder or a table says about its contents."""

import posixpath
import re
from collections.abc import Iterable
from functools import lru_cache

from mocnn.documents.dataset import Split

SPLIT_WORDS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}
_FILLER = "all|data|datasets?|files|folder|images?|imgs?|jpeg|jpg|part|photos?|pics|pictures|png|seg|sets?|split"
_UNLABELLED = "inference|pred|predict|predictions?|single|unlabell?ed"
_RECORDING = "batch|case|clip|patient|person|recording|scene|seq|sequence|session|shot|study|subject|take|vid|video"
_GLUED = re.compile(f"({'|'.join(SPLIT_WORDS)})({_FILLER}|val|list)")


def file_name(path: str) -> str:
    return path.removesuffix("/").rpartition("/")[2]


def folder_of(path: str) -> str:
    """With its closing slash, or empty at the top."""
    return path[: path.removesuffix("/").rfind("/") + 1]


def common_folder(paths: Iterable[str]) -> str:
    """The deepest one that holds all these files, with its closing slash."""
    common = posixpath.commonpath({folder_of(path) for path in paths} or {""})
    return f"{common}/" if common else ""


def stem(path: str) -> str:
    return path.rpartition(".")[0]


def suffix(path: str) -> str:
    return path.rpartition(".")[2].casefold()


def plain(name: str) -> str:
    """Without case and punctuation."""
    return "".join(filter(str.isalnum, name.casefold()))


def words(name: str) -> list[str]:
    """Of seg_train, TrainSet2 or trainset alike. Numbers are dropped."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    found: list[str] = []
    for word in re.findall(r"[^\W\d_]+", spaced):
        glued = _GLUED.fullmatch(word)
        found += [glued[1]] if glued else [word]
    return found


@lru_cache(4096)
def split_mentioned(name: str) -> Split | None:
    """The one split that a name mentions, among whatever else: cars_train, but also test_tube."""
    splits = {SPLIT_WORDS[word] for word in words(name) if word in SPLIT_WORDS}
    return splits.pop() if len(splits) == 1 else None


@lru_cache(4096)
def split_named(name: str) -> Split | None:
    """The split that a name stands for, if it says nothing else: training_set or Validation_Images."""
    return split_mentioned(name) if is_generic(name) else None


def is_generic(name: str) -> bool:
    """Whether it only says that there are images inside, and perhaps of which split."""
    found = words(name)
    return bool(found) and all(word in SPLIT_WORDS or re.fullmatch(_FILLER, word) for word in found)


def is_unlabelled(name: str) -> bool:
    return any(re.fullmatch(_UNLABELLED, word) for word in words(name))


def is_recording(name: str) -> bool:
    """Whether it is numbered as clips and patients are, and classes are not: clip07 or patient-003."""
    return bool(re.fullmatch(rf"({_RECORDING})[\W_]*\d+", name.casefold()))
