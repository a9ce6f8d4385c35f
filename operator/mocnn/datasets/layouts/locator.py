"""Finds the image that each row of a table means."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property
from urllib.parse import unquote

from mocnn.api.text import some
from mocnn.datasets.collection import AmbiguityError, Readings
from mocnn.datasets.layouts.names import file_name, folder_of, mentions, split_mentioned, stem, suffix
from mocnn.datasets.layouts.split_folders import SplitFolders
from mocnn.datasets.layouts.table import Table
from mocnn.images import is_image

_ADDRESS = re.compile(r"(?:.*/data/local-files/\?d=|\w+://[^/]*)([^?]*)")
_UPLOAD = re.compile(r"/data/upload/(?:\d+/)?((?:[0-9a-f]{8}-)?(.+))")  # Label Studio puts a hash before the name
_ELSEWHERE = re.compile(r"/|[a-zA-Z]:/")
_FEW_ROWS = 0.05


class Locator:
    """A locator goes by the path from the table, or else by the name, with or without the extension."""

    def __init__(self, paths: list[str], splits: SplitFolders, is_excluded: Callable[[str], bool]) -> None:
        self._paths, self._splits, self._is_excluded = paths, splits, is_excluded
        self._by_folder: dict[str, dict[str, list[str]]] = {}
        self._placed: dict[tuple[str, int], dict[str, str]] = {}

    def names_image(self, table: str, cell: str) -> bool:
        return any(map(is_image, self._matches(cell, folder_of(table))))

    def place(self, table: Table, column: int) -> dict[str, str]:
        """The file that each cell of a column means. A cell whose file is missing has no entry."""
        if column == table.image_column:
            return {cell: cell for cell in table.values[column]}
        if (table.path, column) not in self._placed:
            self._placed[table.path, column] = self._place(table, column)
        return self._placed[table.path, column]

    def _place(self, table: Table, column: int) -> dict[str, str]:
        places, has_namesakes = {}, False
        for row in table.rows():
            matches = self._matches(cell := row.cells[column], folder_of(table.path))
            if len(matches) > 1:
                has_namesakes, matches = True, self._nearest(matches, table.path)
            if len(matches) > 1:
                doubt = (
                    f"{table.where(row)}: {cell} could be {some(sorted(matches))}. Give its path, or leave some out."
                )
                raise AmbiguityError(doubt, _without_one(matches))
            if matches:
                places[cell] = matches[0]
        return self._without_strangers(places, folder_of(table.path), has_namesakes=has_namesakes)

    def _without_strangers(self, places: dict[str, str], home: str, *, has_namesakes: bool) -> dict[str, str]:
        """If train/7.jpg is gone, test/7.jpg must not stand in for it.

        So a row doesn't lead away from where most rows do, unless it says so, or many do and no name is used twice.
        """
        parts = {folder: self._part(folder, home) for folder in {*map(folder_of, places.values())}}
        counts = Counter(parts[folder_of(path)] for path in places.values())
        strange = {
            part
            for part, count in counts.most_common()[1:]
            if has_namesakes
            or count <= min(max(1, _FEW_ROWS * len(places)), (len([*self._splits.tree.images_below(part)]) + 1) / 2)
        }
        return {
            cell: path
            for cell, path in places.items()
            if (part := parts[folder_of(path)]) not in strange or {file_name(part), ".."} & {*_tidy(cell).split("/")}
        }

    def _part(self, folder: str, home: str) -> str:
        """The split folder that a folder lies in, or else the table's own, or else the whole source."""
        return next(iter(self._splits.on_way(home, folder)), home if folder.startswith(home) else "")

    def _matches(self, cell: str, home: str) -> list[str]:
        """Every file that it could be."""
        cell = _tidy(cell)
        if re.fullmatch(r"\d+\.0", cell) and cell not in self._by_name:  # an id that was saved as a float
            cell = cell.removesuffix(".0")
        if (exact := posixpath.normpath(home + cell)) in self._known:
            return [exact]
        if upload := _UPLOAD.fullmatch(cell.casefold()):
            return self._by_name.get(upload[1]) or self._by_name.get(upload[2], [])
        wanted, _, name = posixpath.normpath(f"/{cell}").lstrip("/").casefold().rpartition("/")
        if file_name(wanted) in self._folder_names:
            return [path for path in self._named_in(name, file_name(wanted)) if _lies_in(path, home, wanted)]
        # The source has no such folder, so it was another machine's, or the images were moved to the table.
        if not wanted or (_ELSEWHERE.match(cell) and not mentions(wanted)):
            return self._by_name.get(name, [])
        return [path for path in self._named_in(name, file_name(home).casefold()) if folder_of(path) == home]

    def _nearest(self, matches: list[str], table: str) -> list[str]:
        """An excluded one only if there is no other. A train.csv means train/7.jpg, and not test/7.jpg."""
        home = folder_of(table)
        matches = [path for path in matches if not self._is_excluded(path)] or matches[:1]
        matches = [path for path in matches if path.startswith(home)] or matches
        if split := split_mentioned(stem(file_name(table))):
            folders = {path: path.removeprefix(home).split("/")[:-1] for path in matches}
            matches = [path for path in matches if split in map(split_mentioned, folders[path])] or matches
            # That may have been a class, such as train/test_tube/.
            matches = [path for path in matches if self._splits.split_of(home, folder_of(path)) == split] or matches
        return matches

    def _named_in(self, name: str, folder: str) -> list[str]:
        """By the innermost folder too, as each of a million clips may have a frame of this name."""
        if name not in self._by_folder:
            by_folder = defaultdict(list)
            for path in (paths := self._by_name.get(name, [])):
                by_folder[file_name(folder_of(path)).casefold()].append(path)
            if len(paths) < 2:
                return by_folder[folder]
            self._by_folder[name] = by_folder
        return self._by_folder[name].get(folder, [])

    @cached_property
    def _known(self) -> set[str]:
        return set(self._paths)

    @cached_property
    def _folder_names(self) -> set[str]:
        return {file_name(folder_of(path)).casefold() for path in filter(is_image, self._paths)} - {""}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for path in filter(is_image, self._paths):
            name = file_name(path).casefold()
            by_name[name].append(path)
            by_name[stem(name)].append(path)
        return by_name


def _tidy(cell: str) -> str:
    """A path with slashes, also out of a web address."""
    address = _ADDRESS.match(cell)
    return (f"/{unquote(address[1]).lstrip('/')}" if address else cell).replace("\\", "/")


def _lies_in(path: str, home: str, wanted: str) -> bool:
    """Either may leave out leading folders: tables hold short paths, and paths on the machine that made them."""
    actual = path.removeprefix(home).casefold().rpartition("/")[0]
    return not actual or f"/{actual}".endswith(f"/{wanted}") or f"/{wanted}".endswith(f"/{actual}")


def _without_one(matches: list[str]) -> Readings:
    """Of two files that a row may mean, each may be left out with the rest of its folder, or of its kind."""
    kinds = [*map(folder_of, matches)] if len({*map(folder_of, matches)}) > 1 else [f"*.{suffix(m)}" for m in matches]
    return {f"Leave out {kind}": {"exclude": [kind]} for kind in kinds if kind and len(kinds) == 2}
