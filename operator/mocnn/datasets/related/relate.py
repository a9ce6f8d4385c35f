"""Builds the one graph of a dataset's related images: copies, variants, groups, subfolders and scenes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mocnn.datasets.collection import Collection, Sample
from mocnn.datasets.related.copies import find_copies
from mocnn.datasets.related.graph import Pair, components, sharing
from mocnn.datasets.related.groups import folder_groups
from mocnn.datasets.related.leaks import find_leaks
from mocnn.datasets.related.scenes import find_scenes, looks_of
from mocnn.datasets.related.thumbnails import Rows, Thumbnails
from mocnn.datasets.related.variants import variants
from mocnn.datasets.strata import by_rarest_label
from mocnn.datasets.workspace import Workspace
from mocnn.documents.dataset import SPLITS


@dataclass
class Relations:
    """The relations say which rows are left out, and which of the others must stay together."""

    left_out: dict[int, str]
    """With the reason for each."""
    units: Rows
    """Rows of one number are related, by any chain."""
    groups: Rows
    """The same without scenes, which are drawn anew whenever photos are added."""
    scenes: Rows
    """The same without groups and subfolders, whose images may be very different."""


def relate(
    collection: Collection,
    hashes: Sequence[bytes],
    thumbnails: Thumbnails,
    by_folder: bool | None,
    workspace: Workspace,
) -> Relations:
    """A tie that was inferred gives way in a class that it would leave too few units to split by."""
    samples = collection.samples
    # This shares the collection's notes.
    by_class = replace(collection, samples=by_rarest_label(samples)) if collection.multi_label else collection
    copies, crowded = find_copies(thumbnails, by_class.samples, hashes, workspace)
    copies += variants(by_class)
    folders = [""] * len(samples) if by_folder is False else folder_groups(by_class, declared=bool(by_folder))
    collection.caveat(
        "{} images look nearly the same as many others, as a video's frames or a fixed camera's pictures do. They "
        "were not taken for copies, so unless they have groups, such images may be in several splits",
        [samples[row].path for row in crowded if not samples[row].group and not folders[row]],
    )
    by_table, by_folders = list(sharing([sample.group for sample in samples])), list(sharing(folders))
    left_out = find_leaks(collection, hashes, copies, by_table + by_folders)

    same = [*sharing(hashes), *copies]
    edges = same + (by_table if collection.groups_are_declared else []) + (by_folders if by_folder else [])
    inferred = ([] if collection.groups_are_declared else by_table) + ([] if by_folder else by_folders)
    too_few = _unsplittable(samples, left_out, edges + inferred) - _unsplittable(samples, left_out, edges)
    collection.caveat(
        "{} classes have too few separate groups to split by, so a group may be in several", sorted(too_few)
    )
    edges += _without(too_few, inferred, samples)
    scenes = list(scenes_among(by_class.samples, hashes, thumbnails, workspace))
    kept_scenes = _without(_unsplittable(samples, left_out, edges + scenes), scenes, samples)
    return Relations(
        left_out, *(components(len(samples), each) for each in (edges + kept_scenes, edges, same + scenes))
    )


def scenes_among(
    samples: Sequence[Sample], hashes: Sequence[bytes], thumbnails: Thumbnails, workspace: Workspace
) -> Iterator[Pair]:
    """Each of the user's splits has its own scenes. The rows go by their content, so that no order has a say."""
    labels = np.unique([sample.label for sample in samples], return_inverse=True)[1]
    times = np.asarray(thumbnails.times)
    for split in SPLITS:
        distinct = {hashes[row]: row for row, sample in enumerate(samples) if sample.split == split}
        if len(rows := np.array([distinct[each] for each in sorted(distinct)])):
            seen = looks_of(thumbnails, rows)
            workspace.heartbeat()
            yield from ((rows[first], rows[second]) for first, second in find_scenes(seen, labels[rows], times[rows]))


def _unsplittable(samples: Sequence[Sample], left_out: dict[int, str], edges: list[Pair]) -> set[str]:
    """These classes have fewer units than there are splits to be made of their training images."""
    needed = 1 + len({*SPLITS} - {sample.split for sample in samples})
    numbers = components(len(samples), edges).tolist()
    training = (row for row, sample in enumerate(samples) if sample.split == "train" and row not in left_out)
    counts = Counter(label for label, _ in {(label, numbers[row]) for row in training for label in samples[row].labels})
    return {label for label, count in counts.items() if count < needed}


def _without(classes: set[str], edges: list[Pair], samples: Sequence[Sample]) -> list[Pair]:
    """The other classes' rows stay joined, even where the edges ran through one of these."""
    numbers = components(len(samples), edges).tolist()
    marks = [str(numbers[row]) if classes.isdisjoint(sample.labels) else "" for row, sample in enumerate(samples)]
    return list(sharing(marks))
