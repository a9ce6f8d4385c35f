"""Stratified splits that follow the images' content: no order, seed or image size has a say."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mocnn.api.errors import InputError
from mocnn.datasets.collection import Sample, invalid, some
from mocnn.documents.dataset import Split

Pair = tuple[int, int]
Unit = list[int]
"""The rows of samples that must stay together."""
Rank = Callable[[Unit, Sequence[Sample], Sequence[bytes]], bytes]


def stable_rank(unit: Unit, samples: Sequence[Sample], hashes: Sequence[bytes]) -> bytes:
    """A unit's place in the queue for being held out. It seldom changes when the unit grows."""
    if groups := [samples[row].group for row in unit if samples[row].group]:
        return hashlib.sha256(min(groups).encode()).digest()
    distinct = {hashes[row] for row in unit}
    # The smallest of several is hashed again, or large units would come first.
    return distinct.pop() if len(distinct) == 1 else hashlib.sha256(min(distinct)).digest()


def assign_splits(
    samples: Sequence[Sample],
    hashes: Sequence[bytes],
    fractions: dict[Split, float],
    *,
    whole: bool = True,
    copies: Iterable[Pair] = (),
    rank: Rank = stable_rank,
) -> list[Split]:
    """Carve each split of `fractions` that the user didn't give out of the training samples, in that order.

    Samples stay together if they share a hash or a group, or are `copies`. Unless the dataset is `whole`, a class
    that is too small to split stays in training.
    """
    splits = [sample.split for sample in samples]
    wanted = [(split, fraction) for split, fraction in fractions.items() if split not in set(splits)]
    links = chain(sharing(hashes), sharing([sample.group for sample in samples]), copies)
    # A unit that touches one of the user's own held-out splits stays where it is.
    free = [unit for unit in clusters(len(samples), links) if all(splits[row] == "train" for row in unit)]
    free.sort(key=lambda unit: rank(unit, samples, hashes))
    for position, (split, fraction) in enumerate(wanted):
        still_to_carve = len(wanted) - position
        sizes = Counter(sample.label for sample, given in zip(samples, splits, strict=True) if given == "train")
        taken = _take(samples, free, {label: size * fraction for label, size in sizes.items()}, still_to_carve)
        lacking = sizes.keys() - {samples[row].label for number in taken for row in free[number]}
        if lacking and whole:
            raise too_small(lacking, still_to_carve + 1)
        for number in taken:
            for row in free[number]:
                splits[row] = split
        free = [unit for number, unit in enumerate(free) if number not in taken]
    return splits


def too_small(labels: Iterable[str], fewest: int) -> InputError:
    return invalid(
        f"These classes are too small to split: {some(sorted(labels))}. Each needs at least {fewest} different "
        "images, from as many groups if there are groups. Add images, merge the classes, or list them in "
        "dataset.excludeLabels."
    )


def sharing(marks: Sequence[Hashable]) -> Iterator[Pair]:
    """Pairs that join all the rows of each mark. An empty mark joins nothing."""
    first: dict[Hashable, int] = {}
    for row, mark in enumerate(marks):
        if mark and first.setdefault(mark, row) != row:
            yield first[mark], row


def clusters(count: int, pairs: Iterable[Pair]) -> Iterator[Unit]:
    """The sets of rows that the pairs connect, single rows too."""
    ends = np.fromiter(chain.from_iterable(pairs), np.int64).reshape(-1, 2)
    graph = coo_array((np.ones(len(ends), bool), (ends[:, 0], ends[:, 1])), shape=(count, count))
    _, components = connected_components(graph, directed=False)
    rows, start = np.argsort(components, kind="stable").tolist(), 0
    for size in np.bincount(components).tolist():
        yield rows[start : start + size]
        start += size


def joined(count: int, pairs: Sequence[Pair]) -> list[Unit]:
    """The sets of two rows or more that the pairs connect."""
    return [cluster for cluster in clusters(count, pairs) if len(cluster) > 1] if pairs else []


def _take(samples: Sequence[Sample], units: list[Unit], targets: dict[str, float], reserve: int) -> set[int]:
    """Units that bring each class near its target and leave it `reserve` units. The rarest class chooses first."""
    holding = defaultdict(list)
    for number, unit in enumerate(units):
        for label in {samples[row].label for row in unit}:
            holding[label].append(number)
    spare = {label: len(numbers) - reserve for label, numbers in holding.items()}

    taken: set[int] = set()
    have: Counter[str] = Counter()
    for label in sorted(targets, key=lambda label: (targets[label], label)):
        # Should every unit overshoot, the smallest is better than none.
        smallest_first = sorted(holding[label], key=lambda number: len(units[number]))
        for numbers, forced in ((holding[label], False), (smallest_first, True)):
            for number in numbers:
                if have[label] >= (1 if forced else targets[label]):
                    break
                counts = Counter(samples[row].label for row in units[number])
                nearer = have[label] + counts[label] / 2 <= targets[label]
                if number not in taken and (nearer or forced) and all(spare[other] > 0 for other in counts):
                    taken.add(number)
                    have.update(counts)
                    spare |= {other: spare[other] - 1 for other in counts}
    return taken
