"""Stratified splits that follow the pixels: no file name, order or seed has a say."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter

from mocnn.datasets.collection import Sample, invalid, some
from mocnn.documents.dataset import Split


def assign_splits(
    samples: Sequence[Sample], hashes: Sequence[bytes], fractions: dict[Split, float], *, whole: bool = True
) -> list[Split]:
    """Carve each split of `fractions` that the user didn't give out of the training samples, in that order.

    Unless the dataset is `whole`, a class that is too small to split stays in training.
    """
    splits = [sample.split for sample in samples]
    wanted = [(split, fraction) for split, fraction in fractions.items() if split not in set(splits)]
    # A unit that touches one of the user's own held-out splits stays where it is.
    free = [unit for unit in _units(samples, hashes) if all(splits[index] == "train" for index in unit)]
    for position, (split, fraction) in enumerate(wanted):
        sizes = Counter(sample.label for sample, given in zip(samples, splits, strict=True) if given == "train")
        taken = _take(samples, free, {label: size * fraction for label, size in sizes.items()}, len(wanted) - position)
        lacking = sizes.keys() - {samples[index].label for number in taken for index in free[number]}
        if lacking and whole:
            raise invalid(
                f"These classes are too small to split: {some(sorted(lacking))}. Each needs at least "
                f"{len(wanted) - position + 1} different images, from as many groups if there are groups. "
                "Add images, or merge or remove the classes."
            )
        for number in taken:
            for index in free[number]:
                splits[index] = split
        free = [unit for number, unit in enumerate(free) if number not in taken]
    return splits


def _units(samples: Sequence[Sample], hashes: Sequence[bytes]) -> list[list[int]]:
    """Samples that must stay together, being identical or of one group, ordered by hash."""
    parents = list(range(len(samples)))

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    first: dict[bytes | str, int] = {}
    for index, (sample, pixels) in enumerate(zip(samples, hashes, strict=True)):
        for key in (pixels, sample.group):
            if key:
                parents[root(index)] = root(first.setdefault(key, index))
    units = defaultdict(list)
    for index in range(len(samples)):
        units[root(index)].append(index)
    # The sum wraps around, so it is as even as one hash. Going by the smallest would put large groups first.
    return sorted(units.values(), key=lambda unit: sum(int.from_bytes(hashes[index]) for index in unit) % 2**128)


def _take(samples: Sequence[Sample], units: list[list[int]], targets: dict[str, float], reserve: int) -> set[int]:
    """Units that bring each class near its target and leave it `reserve` units. The rarest class chooses first."""
    holding = defaultdict(list)
    for number, unit in enumerate(units):
        for label in {samples[index].label for index in unit}:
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
                counts = Counter(samples[index].label for index in units[number])
                nearer = have[label] + counts[label] / 2 <= targets[label]
                if number not in taken and (nearer or forced) and all(spare[other] > 0 for other in counts):
                    taken.add(number)
                    have.update(counts)
                    spare |= {other: spare[other] - 1 for other in counts}
    return taken


def overlaps(samples: Sequence[Sample], hashes: Sequence[bytes]) -> Iterator[str]:
    """What is amiss in the splits and labels that the user gave. Those are respected, so it can only be reported."""
    groups, split, label = [sample.group for sample in samples], attrgetter("split"), attrgetter("label")
    leak = "in another of the given splits, which flatters accuracy"
    for what, pairs in (
        (f"are copies of one {leak}", _clashes(samples, hashes, split)),
        (f"share a group with one {leak}", _clashes(samples, groups, split)),
        ("are copies of one in another class", _clashes(samples, hashes, label)),
    ):
        if pairs:
            yield f"{len(pairs):,} images {what}: {some(pairs, 3)}."


def _clashes(samples: Sequence[Sample], marks: Sequence[bytes | str], trait: Callable[[Sample], str]) -> list[str]:
    """Pairs that share a mark and differ in a trait."""
    first: dict[bytes | str, Sample] = {}
    return [
        f"{sample.path} and {other.path}"
        for sample, mark in zip(samples, marks, strict=True)
        if mark and trait(other := first.setdefault(mark, sample)) != trait(sample)
    ]
