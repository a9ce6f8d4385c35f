"""Works out which of a source's folders are splits, wherever its classes come from."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal

from mocnn.api.text import some
from mocnn.datasets.collection import AmbiguityError, Readings
from mocnn.datasets.layouts.names import (
    SPLIT_WORDS,
    file_name,
    folder_of,
    is_generic,
    is_recording,
    is_unlabelled,
    split_mentioned,
    split_named,
    splits_mentioned,
    splits_named,
)
from mocnn.datasets.layouts.tree import Tree, level_in
from mocnn.documents.dataset import Split

_Kind = Literal["split", "other folders", "unlabelled images", "other images"]


class SplitFolders:
    """The split that each folder stands for, judged once and beside its siblings."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._inside: dict[str, dict[str, Split]] = {}
        self._ways: dict[tuple[str, str], list[str]] = {}

    def inside(self, parent: str) -> dict[str, Split]:
        """Its folders that are named as splits, or that mention one and hold the same classes as a sibling."""
        if parent not in self._inside:
            mentioned = splits_mentioned(map(file_name, self.tree.folders(parent)))
            named = splits_named(mentioned)
            alike = self._alike(parent) if len(named) < len(mentioned) else set()
            self._inside[parent] = {
                f"{parent}{name}/": split
                for name, split in mentioned.items()
                if name in named or f"{parent}{name}/" in alike
            }
        return self._inside[parent]

    def on_way(self, home: str, folder: str) -> list[str]:
        """The split folders on the way from `home` down to a folder, which may itself be one."""
        if (home, folder) not in self._ways:
            way, step = list[str](), folder
            while not home.startswith(step):
                way.insert(0, step)
                step = folder_of(step)
            self._ways[home, folder] = [each for each in way if each in self.inside(folder_of(each))]
        return self._ways[home, folder]

    def split_of(self, home: str, folder: str, label: str = "") -> Split | None:
        """By the first split folder on the way. The class's own folder has no say: in valid/valid/, the inner one."""
        way = self.on_way(home, folder)
        own = [each for each in way if file_name(each).casefold() == label.casefold()][-1:]
        return next((self.inside(folder_of(each))[each] for each in way if each not in own), None)

    def holding_classes(self, root: str) -> dict[str, Split]:
        """The folders that hold class folders, if the root's are splits. `train` beside `bus` is a class."""
        kinds: dict[_Kind, list[str]] = defaultdict(list)
        for folder in self.tree.filled(root):
            kinds[self._kind(folder)].append(folder)
        if not (splits := kinds["split"]):
            return {}
        # Beside splits that hold the same classes, a folder of loose images is no rival reading.
        certain = not self._alike(root).isdisjoint(splits)
        strays = sorted(kinds["other folders"] + ([] if certain else kinds["other images"]))
        if not strays:
            return {self.undoubled(folder): self.inside(root)[folder] for folder in splits}
        # A class called `train` is laid out as the other classes are.
        all_hold_folders = not kinds["other images"] and not kinds["unlabelled images"]
        if not certain and (all_hold_folders or all(map(self.tree.images_in, splits))):
            return {}
        readings: Readings = {
            "They are not part of the dataset": {"exclude": strays},
            "They are more training images": {"classFolder": level_in(self.undoubled(splits[0]))},
        }
        if not certain:
            readings["All of these folders are classes"] = {"classFolder": level_in(root)}
        raise AmbiguityError(f"Beside the splits {some(splits)} there are images in {some(strays)}.", readings)

    def undoubled(self, folder: str) -> str:
        """Sees through training_set/training_set/ and train/images/."""
        while len(inner := self.tree.filled(folder)) == 1 and not self.tree.images_in(folder):
            name = file_name(inner[0])
            may_be_class = not is_generic(name) or (name.casefold() in SPLIT_WORDS and not self.tree.filled(inner[0]))
            if may_be_class and name != file_name(folder):
                break
            folder = inner[0]
        return folder

    def _kind(self, folder: str) -> _Kind:
        if inner := {split_named(name) for name in self.tree.names_in(self.undoubled(folder))}:
            holds_splits = "train" in inner and None not in inner  # as a class called `train` may
            return "split" if folder in self.inside(folder_of(folder)) and not holds_splits else "other folders"
        name = file_name(folder)
        return "unlabelled images" if split_mentioned(name) or is_unlabelled(name) else "other images"

    def _alike(self, parent: str) -> set[str]:
        """Its folders that share a class with another."""
        listings = {folder: self.tree.names_in(self.undoubled(folder)) for folder in self.tree.filled(parent)}
        shared = repeated(listings.values())
        return {folder for folder, names in listings.items() if names & shared}


def repeated(listings: Iterable[set[str]]) -> set[str]:
    """The names that several folders hold, and that could be classes."""
    counts = Counter(name for names in listings for name in names)
    return {name for name, count in counts.items() if count > 1 and not is_recording(name) and not is_generic(name)}
