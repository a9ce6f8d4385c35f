"""Finds scenes: images of one class that show the same thing on the same occasion.

Images of one class resemble each other in any case. Scenes show in how fast that fades: an image's nearest neighbours
are of its class far more often than those a little further off. Where that is so, it also tells how large scenes are.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist

from mocnn.datasets.related.graph import Pair
from mocnn.datasets.related.thumbnails import Floats, Rows, Thumbnails

FEWEST_SCENES = 5
"""A class that is cut into fewer would lose too much of itself to the held-out splits."""

_GRID, _COLOUR_LEVELS = 4, 6
_LAYOUT_SCALE = 400
"""This brings a typical difference in layout to the size of one in colours."""
_FURTHER = 8
_SMALLEST_CLASS = {1: 10, 2: 20, 4: 100, 8: 250, 16: 500, 32: 1000}
"""For each rank that is compared with a further one. Towards its own size any class fades, with no scenes in it."""
_TELLING_ODDS, _TELLING_FALL = 4, 0.25
_ANCHORS, _FEWEST_ANCHORS = 600, 40
_ALIKE = 0.35
"""As a share of the class's median distance. Images this near are a scene in any dataset."""
_BURST_SECONDS, _BURST_FACTOR = 10, 0.45
_BLOCK, _CHUNK = 400, 4096
_COMES_IN_SCENES = 1.5


def looks(thumbnails: NDArray[np.uint8]) -> NDArray[np.float16]:
    """An image's look is its coarse layout, and its mix of colours, which a step aside changes less."""
    count, side = thumbnails.shape[:2]
    layout = thumbnails.reshape(count, _GRID, side // _GRID, _GRID, side // _GRID, 3).mean(axis=(2, 4))
    levels = thumbnails.reshape(count, -1, 3).astype(np.int64) * _COLOUR_LEVELS // 256
    colours = np.ravel_multi_index(tuple(np.moveaxis(levels, 2, 0)), (_COLOUR_LEVELS,) * 3)
    shares = np.zeros((count, _COLOUR_LEVELS**3))
    np.add.at(shares, (np.arange(count)[:, None], colours), 1 / side**2)
    return np.hstack([layout.reshape(count, -1) / _LAYOUT_SCALE, np.sqrt(shares)]).astype(np.float16)


def looks_of(thumbnails: Thumbnails, rows: Rows) -> NDArray[np.float16]:
    return np.concatenate([looks(thumbnails.pixels(rows[at : at + _CHUNK])) for at in range(0, len(rows), _CHUNK)])


def in_scenes_of(
    unlabelled: NDArray[np.float16], held_out: NDArray[np.float16], training: NDArray[np.float16], scene_size: float
) -> NDArray[np.bool_]:
    """Whether each look is very like a held-out one or, where photos come in scenes, nearer one than any trained on."""
    from sklearn.metrics import pairwise_distances_argmin_min as nearest  # slow to import, and seldom needed

    theirs = held_out.astype(np.float32)
    rows, distances = nearest(unlabelled.astype(np.float32), theirs)
    reach = np.full(len(theirs), _ALIKE * np.median(pdist(training[:_BLOCK])) if len(training) > 1 else 0)
    if scene_size >= _COMES_IN_SCENES:
        reach = np.maximum(reach, nearest(theirs, training.astype(np.float32))[1])
    is_near: NDArray[np.bool_] = distances <= reach[rows]
    return is_near


def find_scenes(looks: NDArray[np.float16], labels: Rows, times: NDArray[np.float64]) -> Iterator[Pair]:
    """Yields pairs that join each scene. `times` are when the images were taken, in seconds, or NaN."""
    size = scene_size(looks, labels)
    by_class = np.argsort(labels, kind="stable")
    for rows in np.split(by_class, np.flatnonzero(np.diff(labels[by_class])) + 1):
        fewest = FEWEST_SCENES / len(rows)
        for block in _blocks(looks, rows):
            yield from _merges(looks[block], times[block], block, max(1 / size, fewest), fewest)


def scene_size(looks: NDArray[np.float16], labels: Rows) -> int:
    """Returns how many images a typical scene has: 1 for independent photos, and for a fixed camera's."""
    anchors = np.arange(0, len(labels), math.ceil(len(labels) / _ANCHORS))
    is_of_class = labels[_neighbours(looks, anchors, _FURTHER * max(_SMALLEST_CLASS))] == labels[anchors, None]
    class_sizes, size = np.bincount(labels)[labels[anchors]], 1.0
    for near, smallest in _SMALLEST_CLASS.items():
        judges = is_of_class[class_sizes > smallest, : _FURTHER * near]
        if len(judges) < _FEWEST_ANCHORS:
            break
        shares, doubt = judges.mean(axis=0), 0.01 + 1 / len(judges)
        odds = (shares + doubt) / (1 - shares + doubt)
        if odds[near - 1] >= _TELLING_ODDS * odds[-1] and shares[near - 1] >= shares[-1] + _TELLING_FALL:
            size = 1 + np.maximum(0, shares - shares[-1]).sum() / (1 - shares[-1])
    return round(size)


def _neighbours(looks: NDArray[np.float16], anchors: Rows, count: int) -> Rows:
    """Returns each anchor's nearest rows, in order."""
    ours = looks[anchors].astype(np.float32)
    rows, distances = np.empty((len(anchors), 0), np.int64), np.empty((len(anchors), 0), np.float32)
    for start in range(0, len(looks), _CHUNK):
        theirs = looks[start : start + _CHUNK].astype(np.float32)
        numbers = np.broadcast_to(np.arange(start, start + len(theirs)), (len(anchors), len(theirs)))
        # Squared distances, less the anchor's own length, which changes no order.
        new = np.where(numbers == anchors[:, None], np.inf, np.square(theirs).sum(axis=1) - 2 * ours @ theirs.T)
        rows, distances = np.hstack([rows, numbers]), np.hstack([distances, new])
        kept = np.argpartition(distances, min(count, distances.shape[1]) - 1, axis=1)[:, :count]
        rows, distances = np.take_along_axis(rows, kept, 1), np.take_along_axis(distances, kept, 1)
    return np.take_along_axis(rows, distances.argsort(axis=1), 1)


def _blocks(looks: NDArray[np.float16], rows: Rows) -> Iterator[Rows]:
    """Clustering takes the square of its input, so a large class is halved where its images differ most."""
    if len(rows) <= _BLOCK:
        yield rows
        return
    sample: Floats = looks[rows[:: len(rows) // 64]].astype(np.float32)
    direction = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False).Vh[0]
    for half in np.array_split(rows[np.argsort(looks[rows] @ direction, kind="stable")], 2):
        yield from _blocks(looks, half)


def _merges(
    looks: NDArray[np.float16], times: NDArray[np.float64], rows: Rows, wanted: float, fewest: float
) -> Iterator[Pair]:
    """Ward's clustering, down to `wanted` scenes for each image. Images that are alike go on, as far as `fewest`."""
    if len(rows) < 2:
        return
    distances = pdist(looks.astype(np.float64))
    alike = _ALIKE * np.median(distances)
    distances[pdist(times[:, None], "cityblock") <= _BURST_SECONDS] *= _BURST_FACTOR
    members = rows.tolist()  # one row of each cluster, by the cluster's number
    for done, (first, second, height, _) in enumerate(linkage(distances, "ward"), start=1):
        if len(rows) - done < round(len(rows) * (fewest if height <= alike else wanted)):
            break
        members.append(members[int(first)])
        yield members[int(first)], members[int(second)]
