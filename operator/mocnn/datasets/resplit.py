"""Splits a retraining's images, so that nothing which an ancestor trained on is held out."""

from collections.abc import Sequence

from mocnn.datasets.collection import Collection, Sample, classes_of, invalid, latest
from mocnn.datasets.related.graph import Unit, sharing, units
from mocnn.datasets.related.relate import Relations
from mocnn.datasets.split import assign_splits, lot
from mocnn.documents.dataset import Split


def resplit(
    collection: Collection,
    hashes: Sequence[bytes],
    fractions: dict[Split, float],
    relations: Relations,
    earlier: Sequence[Split | None],
) -> dict[int, Split]:
    """Known images stay where they were. New ones follow their relatives, and the rest are split as usual."""
    samples, given = collection.samples, {sample.split for sample in collection.samples}
    carved = {split: fraction for split, fraction in fractions.items() if split not in given}
    earlier = _by_group(earlier, relations.groups.tolist())
    known_classes = classes_of(sample for sample, split in zip(samples, earlier, strict=True) if split == "train")

    splits: dict[int, Split] = {}
    afresh: list[int] = []
    for unit in units(len(samples), sharing([str(number) for number in relations.units.tolist()])):
        rows = [row for row in unit if row not in relations.left_out]
        is_seen = any(earlier[row] == "train" for row in unit)
        if not is_seen and not classes_of(samples[row] for row in rows) <= known_classes:
            afresh += rows
            continue
        default = _default(unit, samples, hashes, earlier, carved)
        for row in rows:
            if earlier[row] == "train" or (is_seen and not earlier[row]):
                splits[row] = "train"
            elif samples[row].split != "train":
                splits[row] = samples[row].split
            else:
                splits[row] = split if (split := earlier[row]) in carved else default

    related = sharing([str(relations.units[row]) for row in afresh])
    tested = {hashes[row] for row in afresh if earlier[row] == "test"}
    some_samples, their_hashes = [samples[row] for row in afresh], [hashes[row] for row in afresh]
    assigned = assign_splits(
        some_samples, their_hashes, carved, related, whole=False, tested=tested, multi_label=collection.multi_label
    )
    splits.update(zip(afresh, assigned, strict=True))
    _check(collection, splits)
    return splits


def _by_group(earlier: Sequence[Split | None], groups: Sequence[int]) -> list[Split | None]:
    """Copies and groups share one past, new members too: train if any was trained on, or else the latest split."""
    pasts: dict[int, Split] = {}
    for group, split in zip(groups, earlier, strict=True):
        if split:
            both = {split, pasts.get(group, split)}
            pasts[group] = "train" if "train" in both else latest(both)
    return [pasts.get(group) for group in groups]


def _default(
    unit: Unit,
    samples: Sequence[Sample],
    hashes: Sequence[bytes],
    earlier: Sequence[Split | None],
    carved: dict[Split, float],
) -> Split:
    """For a unit's images that neither the user nor the earlier search has held out."""
    if any(samples[row].split != "train" for row in unit):
        return "train"
    if known := [split for row in unit if (split := earlier[row])]:
        return latest(split if split in carved else "train" for split in known)
    drawn = lot(unit, samples, hashes)
    for split, fraction in carved.items():
        if (drawn := drawn - fraction) < 0:
            return split
    return "train"


def _check(collection: Collection, splits: dict[int, Split]) -> None:
    for split in ("validation", "test"):
        given = ((collection.samples[row], now) for row, now in splits.items())
        moved = [sample.path for sample, now in given if sample.split == split != now]
        collection.note(f"{{}} {split} images now train, as the earlier networks learnt them or their like", moved)
        if split not in splits.values():
            raise invalid(
                f"No {split} image is left that the earlier networks have not trained on. Add some, or search from "
                "nothing: with another output folder, and no startFrom."
            )
