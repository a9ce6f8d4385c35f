"""Splits that follow the images' content: no order, seed or image size has a say."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from itertools import chain

from mocnn.api.errors import InputError
from mocnn.api.text import some
from mocnn.datasets.collection import Sample, invalid
from mocnn.datasets.related.graph import Pair, Unit, sharing, units
from mocnn.datasets.stratify import NO_LABEL, stratify
from mocnn.documents.dataset import Split

_FEWEST, _MOST = 1 / 3, 2
"""A class's test images are kept within these multiples of its share."""


def assign_splits(
    samples: Sequence[Sample],
    hashes: Sequence[bytes],
    fractions: dict[Split, float],
    related: Iterable[Pair],
    *,
    whole: bool = True,
    tested: Container[bytes] = (),
    multi_label: bool = False,
) -> list[Split]:
    """Carve each split of `fractions` that the user didn't give out of the training samples, in that order.

    Unless the dataset is `whole`, a class that is too small to split stays in training. Images that were `tested`
    before stay in the test split, and bring their units along.
    """
    splits = [sample.split for sample in samples]
    wanted = [(split, fraction) for split, fraction in fractions.items() if split not in set(splits)]
    # A unit that touches one of the user's own held-out splits stays where it is.
    free = [
        unit
        for unit in units(len(samples), [*sharing(hashes), *related])
        if all(splits[row] == "train" for row in unit)
    ]
    free.sort(key=lambda unit: lot(unit, samples, hashes))
    for position, (split, fraction) in enumerate(wanted):
        still_to_carve = len(wanted) - position
        sizes = _counts(samples, (row for row, given in enumerate(splits) if given == "train"))
        targets = {label: size * fraction for label, size in sizes.items()}
        staying = []
        if split == "test":
            if not multi_label:  # by lots alone, its many rare classes would get too few
                targets = _drawn(samples, [unit for unit in free if lot(unit, samples, hashes) < fraction], targets)
            staying = [unit for unit in free if any(hashes[row] in tested for row in unit)]
            counts = _counts(samples, chain(*staying))
            targets = {label: max(target, counts[label]) for label, target in targets.items()}
            free.sort(key=lambda unit: not any(hashes[row] in tested for row in unit))
        if multi_label:
            taken = stratify([_counts(samples, unit) for unit in free], targets, still_to_carve, len(staying))
        else:
            taken = _take(samples, free, targets, still_to_carve)
        lacking = sizes.keys() - _counts(samples, (row for number in taken for row in free[number])).keys()
        # Rare classes that share their images may not all fit in every split. A caveat will name them.
        if lacking and whole and not (multi_label and taken):
            raise too_small(lacking - {NO_LABEL}, still_to_carve + 1)
        for number in taken:
            for row in free[number]:
                splits[row] = split
        left = (unit for number, unit in enumerate(free) if number not in taken)
        free = sorted(left, key=lambda unit: lot(unit, samples, hashes))
    return splits


def lot(unit: Unit, samples: Sequence[Sample], hashes: Sequence[bytes]) -> float:
    """A unit draws a lot from 0 to 1 by its first image, as those that are added later tend to be named later."""
    first = min(unit, key=lambda row: (len(samples[row].path), samples[row].path, hashes[row]))
    drawn = hashlib.sha256(samples[first].group.encode()).digest() if samples[first].group else hashes[first]
    return int.from_bytes(drawn[:8].ljust(8, b"\0")) / 2**64


def _counts(samples: Sequence[Sample], rows: Iterable[int]) -> Counter[str]:
    return Counter(label for row in rows for label in samples[row].labels or [NO_LABEL])


def _drawn(samples: Sequence[Sample], winners: list[Unit], shares: dict[str, float]) -> dict[str, float]:
    """A test split of an exact size would lose images as others are added. One of all the low lots loses none."""
    counts = _counts(samples, chain(*winners))
    return {label: min(max(counts[label], _FEWEST * share), _MOST * share) for label, share in shares.items()}


def too_small(labels: Iterable[str], fewest: int) -> InputError:
    return invalid(
        f"These classes are too small to split: {some(sorted(labels))}. Each needs at least {fewest} different "
        "images, from as many groups if there are groups. Add images, merge the classes, or list them in "
        "dataset.excludeLabels."
    )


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
