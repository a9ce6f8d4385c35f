"""Finds a source's images that have no labels, and chooses those that tell nothing of the held-out splits."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mocnn.api.dataset import Layout
from mocnn.datasets.arrays import Arrangement
from mocnn.datasets.collection import Collection, Sample, invalid
from mocnn.datasets.layouts.contents import Contents
from mocnn.datasets.layouts.names import split_mentioned
from mocnn.datasets.related.copies import find_copies
from mocnn.datasets.related.graph import components, sharing
from mocnn.datasets.related.scenes import in_scenes_of, looks_of
from mocnn.datasets.related.thumbnails import Thumbnails
from mocnn.datasets.sources.files import Files
from mocnn.datasets.workspace import Workspace

MOST_PER_LABELLED = 10


def collect_unlabelled(files: Files[Any], source: str, exclude: list[str] | None, labelled: Collection) -> Collection:
    """Its notes go to those of the labelled images. A folder named for the test split is somebody's test."""
    images = Contents(files, Layout(exclude=exclude), whole=False, is_private=False).images
    tests = {path for path in images if "test" in map(split_mentioned, path.split("/")[:-1])}
    samples = [Sample(path, "") for path in images if path not in tests]
    if not samples:
        raise invalid(f"dataset.unlabelled: {source} holds no images outside test folders. Name a folder that does.")
    collection = Collection(samples, files.read, notes=labelled.notes)
    collection.note("{} unlabelled images lie in a test folder, and were left out", sorted(tests))
    return collection


def choose_unlabelled(
    unlabelled: Collection, hashes: Sequence[bytes], labelled: Arrangement, thumbnails: Thumbnails, workspace: Workspace
) -> list[int]:
    """Returns their rows, in an order that follows their content. Their thumbnails follow the labelled images'."""
    first, every_hash = len(labelled.samples), [*labelled.hashes, *hashes]
    copies, _ = find_copies(thumbnails, [*labelled.samples, *unlabelled.samples], every_hash, workspace)
    pictures = components(len(every_hash), [*sharing(every_hash), *copies])
    is_known = np.isin(pictures[first:], pictures[:first])

    training, held_out = labelled.rows["train"], labelled.rows["validation"] + labelled.rows["test"]
    own, theirs, trained = (
        looks_of(thumbnails, np.array(rows)) for rows in (range(first, len(every_hash)), held_out, training)
    )
    is_related = (
        in_scenes_of(own, theirs, trained, scene_size=first / len(np.unique(labelled.relations.scenes))) & ~is_known
    )

    def paths(rows: Any) -> list[str]:
        return [unlabelled.samples[row].path for row in rows]

    unlabelled.note("{} unlabelled images are copies of labelled ones, and were left out", paths(is_known.nonzero()[0]))
    unlabelled.note("{} unlabelled images may show a held-out scene, and were left out", paths(is_related.nonzero()[0]))
    unlabelled.note("{} unlabelled files are unusable", unlabelled.skipped)
    distinct = {hashes[row]: row for row in np.flatnonzero(~is_known & ~is_related).tolist()}
    rows, most = [distinct[each] for each in sorted(distinct)], MOST_PER_LABELLED * len(training)
    too_many = f"{{}} unlabelled images were left out, as at most {MOST_PER_LABELLED} are used for each training image"
    unlabelled.note(too_many, paths(rows[most:]))
    return rows[:most]
