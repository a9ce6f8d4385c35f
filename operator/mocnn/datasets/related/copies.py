"""Finds images that are one picture, though saved again, resized, mirrored or turned by a right angle.

Each thumbnail has a short signature that no turning changes. A k-d tree over the signatures proposes pairs, and the
thumbnails decide.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from mocnn.datasets.collection import Sample
from mocnn.datasets.related.graph import Pair, joined
from mocnn.datasets.related.thumbnails import Rows, Thumbnails
from mocnn.datasets.workspace import Workspace

_NEIGHBOURS = 18
SIGNATURE_RADIUS = 0.05
_STANDS_OUT = 3  # a copy is this many times nearer than the images that merely resemble it
_ROUNDING = 0.002
_CHUNK = 1024


def find_copies(
    thumbnails: Thumbnails, samples: Sequence[Sample], hashes: Sequence[bytes], workspace: Workspace
) -> tuple[list[Pair], list[int]]:
    """Pairs of rows that are copies but not identical, and the rows that look the same but are a camera's."""
    _, distinct = np.unique(np.array(hashes), return_index=True)
    exact: list[Pair] = []
    close: list[Pair] = []
    for pairs in _candidates(thumbnails, distinct, workspace):
        workspace.heartbeat()
        difference = thumbnails.difference(*pairs.T)
        exact += map(tuple, pairs[difference <= _ROUNDING].tolist())
        close += map(tuple, pairs[difference <= thumbnails.allowance(*pairs.T)].tolist())

    class_sizes = Counter(samples[row].label for row in distinct)
    crowds = [cluster for cluster in joined(len(samples), close) if _is_crowd(cluster, samples, class_sizes)]
    crowded = {row for crowd in crowds for row in crowd}
    return sorted({*exact, *(pair for pair in close if pair[0] not in crowded)}), sorted(crowded)


def _is_crowd(cluster: list[int], samples: Sequence[Sample], class_sizes: Counter[str]) -> bool:
    """A fixed camera's pictures are most of a class, or are many and of several classes."""
    labels = Counter(samples[row].label for row in cluster)
    is_mixed = len(labels) > 1 and len(cluster) >= _NEIGHBOURS
    return is_mixed or any(count > max(2, class_sizes[name] / 2) for name, count in labels.items())


def _candidates(thumbnails: Thumbnails, rows: Rows, workspace: Workspace) -> Iterator[Rows]:
    """Batches of pairs whose signatures are near, and much nearer than the others around them."""
    signatures = thumbnails.signatures(rows)
    tree, is_settled = KDTree(signatures, leafsize=32), np.zeros(len(rows), bool)
    for start in range(0, len(rows), _CHUNK):
        workspace.heartbeat()
        places = tree.indices[start : start + _CHUNK]  # neighbours in the tree share the processor's cache
        # With eps, the search passes over little but what would not stand out, and stays quick where all look alike.
        distances, found = tree.query(
            signatures[places], k=_NEIGHBOURS, eps=_STANDS_OUT, distance_upper_bound=SIGNATURE_RADIUS * _STANDS_OUT
        )
        near = (distances <= SIGNATURE_RADIUS) & (distances * _STANDS_OUT <= distances[:, -1:])
        asking, rank = np.nonzero(near & (found != places[:, None]))
        ends = [(places[asking], found[asking, rank])]
        for place, spread in zip(places, distances[:, -1], strict=True):
            if spread <= SIGNATURE_RADIUS and not is_settled[place]:
                flock = _flock(tree, place, spread, is_settled)
                ends.append((np.full_like(flock, place), flock))
        pairs = np.unique(np.sort(rows[np.hstack(ends)], axis=0).T, axis=0)
        yield from (pairs[first : first + _CHUNK] for first in range(0, len(pairs), _CHUNK))


def _flock(tree: KDTree, place: int, spread: float, is_settled: NDArray[np.bool_]) -> Rows:
    """More copies than there are neighbours hide each other, so they are looked for as a whole that stands apart."""
    radius = min(SIGNATURE_RADIUS, _STANDS_OUT * spread)
    inner, outer = (tree.query_ball_point(tree.data[place], each) for each in (radius, _STANDS_OUT * radius))
    is_settled[outer] = True
    return np.array([each for each in inner if each != place and len(outer) < 2 * len(inner)], np.int64)
