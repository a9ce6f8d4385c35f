"""Reads classes and splits from the names of folders."""

from collections import Counter, defaultdict
from typing import Any

from mocnn.datasets.collection import SPLIT_NAMES, Collection, Sample, invalid, some
from mocnn.datasets.files import Files
from mocnn.datasets.labels_csv import read_labels
from mocnn.images import LABELS_FILE, is_image


def collect(files: Files[Any], *, whole: bool = True) -> Collection:
    paths = files.paths
    if tables := [path for path in paths if path.rpartition("/")[2].casefold() == LABELS_FILE]:
        if len(tables) > 1:
            raise invalid(f"There are several tables ({some(tables)}). Merge them into one, with a `split` column.")
        return read_labels(tables[0], files)

    root = _unwrapped(paths)
    splits = _split_folders(paths, root)
    if not whole and not splits and root.count("/") > files.is_archive:
        # A site may have one class, with a folder for each patient, whose names must not go out as classes.
        raise invalid(
            f"It is unclear whether {root} is this site's only class or holds its classes. If it holds them, give it "
            "as the source. If it is a class, add an empty folder beside it, named for another class."
        )
    collection = Collection([], files.read)
    for folder in splits or [root]:
        split = SPLIT_NAMES[_name(folder).casefold()] if splits else "train"
        inside = [path for path in paths if path.startswith(folder) and is_image(path)]
        nested = [path for path in inside if "/" in path.removeprefix(folder)]
        _check_classes(folder, nested, _folders(paths, folder) if split == "train" and whole else [])
        collection.samples += (Sample(path, path.removeprefix(folder).partition("/")[0], split) for path in nested)
        collection.skipped += (f"{path}: not in a class folder" for path in sorted({*inside} - {*nested}))

    depth = root.count("/") + bool(splits)
    if others := [path for path in paths if path.count("/") > depth and not is_image(path) and path[-1] != "/"]:
        collection.notes.append(f"{len(others):,} files have no image extension and were left out: {some(others, 3)}.")
    return collection


def _check_classes(parent: str, images: list[str], must_be_filled: list[str]) -> None:
    below: dict[str, set[str]] = defaultdict(set)  # each class's subfolders; "" if it holds images directly
    for path in images:
        label, inner, *deeper = path.removeprefix(parent).split("/")
        below[f"{parent}{label}/"].add(inner if deeper else "")
    if not below:
        raise invalid(
            f"{parent or 'The source'} has no class folders with images. Put each class's images in a folder of its "
            f"own, at least two classes in all, or add a {LABELS_FILE}."
        )
    if empty := sorted(set(must_be_filled) - below.keys()):
        raise invalid(f"These class folders hold no images: {some(empty)}. Add some, or remove the folders.")
    # As in training_set/{cats,dogs} beside test_set/{cats,dogs}.
    sharing = Counter(name for names in below.values() for name in names if "" not in names)
    if len(shared := sorted(name for name, count in sharing.items() if count > 1)) > 1:
        raise invalid(
            f"It is unclear whether the classes are {some(sorted(below))} or the folders that those share, "
            f"{some(shared)}. If the outer folders are splits, name them train, val and test. Otherwise give one of "
            f"them as the source, put the images directly in their class folders, or add a {LABELS_FILE}."
        )


def _folders(paths: list[str], parent: str) -> list[str]:
    below = (path.removeprefix(parent).partition("/") for path in paths if path.startswith(parent))
    return sorted({f"{parent}{name}/" for name, slash, _ in below if slash})


def _name(folder: str) -> str:
    return folder.removesuffix("/").rpartition("/")[2]


def _unwrapped(paths: list[str]) -> str:
    """Descend while there is a single folder that holds further folders."""
    root = ""
    while len(folders := _folders(paths, root)) == 1 and _folders(paths, folders[0]):
        root = folders[0]
    return root


def _split_folders(paths: list[str], root: str) -> list[str]:
    """A folder named `train` that holds images directly, beside `bus` and `car`, is a class."""
    folders = _folders(paths, root)
    named = [folder for folder in folders if _name(folder).casefold() in SPLIT_NAMES]
    if not named or (named != folders and not any(_folders(paths, folder) for folder in named)):
        return []
    strays = [
        folder
        for folder in folders
        if folder not in named and any(path.startswith(folder) and is_image(path) for path in paths)
    ]
    if strays:
        raise invalid(f"Beside the splits {some(named)} there are images in {some(strays)}. Move or remove those.")
    if not any(SPLIT_NAMES[_name(folder).casefold()] == "train" for folder in named):
        raise invalid(f"There is {some(named)} but no train/ folder. Add one.")
    return named
