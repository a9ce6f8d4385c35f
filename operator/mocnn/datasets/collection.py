"""Labelled files, and the words in which a dataset is refused."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mocnn.api.dataset import Layout
from mocnn.api.errors import InputError
from mocnn.api.text import some
from mocnn.documents.dataset import SPLITS, Split

Readings = dict[str, dict[str, object]]
"""What a layout may mean, each with the settings that say so."""
_JOINT = "\0"


class Sample(NamedTuple):
    """A file, with what its source says of it."""

    path: str
    label: str
    """Its class. In a multi-label dataset it stands for the whole set of them, which `labels` gives."""
    split: Split = "train"
    group: str = ""
    """Samples that share one stay on one side of a split."""

    @property
    def labels(self) -> tuple[str, ...]:
        """Its classes, sorted."""
        return split_label(self.label)

    def with_labels(self, labels: Iterable[str]) -> "Sample":
        return self._replace(label=join_labels(labels))

    def merged(self, other: "Sample") -> "Sample":
        """With what another listing of the same file adds."""
        return self._replace(split=latest([self.split, other.split]), group=self.group or other.group)


def join_labels(labels: Iterable[str]) -> str:
    """One text that stands for a set of classes. For a single class, it is that class."""
    return sys.intern(_JOINT.join(sorted({*labels})))


def split_label(label: str) -> tuple[str, ...]:
    return tuple(label.split(_JOINT)) if label else ()


def classes_of(samples: Iterable[Sample]) -> set[str]:
    return {name for label in {sample.label for sample in samples} for name in split_label(label)}


def latest(splits: Iterable[Split]) -> Split:
    """The split that keeps an image which several claim: the one furthest from training."""
    return max(splits, key=SPLITS.index)


@dataclass
class Collection:
    """Labelled image files, not yet decoded."""

    samples: list[Sample]
    read: Callable[[str], bytes]
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    """The files that the labels came from."""
    groups_are_declared: bool = True
    """Otherwise they were inferred, and give way in a class that has too few of them to split by."""
    layout: Layout | None = None
    """The layout that was read. A built-in dataset has none."""
    multi_label: bool = False
    """An image has any number of classes."""

    def note(self, text: str, examples: Sequence[str]) -> None:
        """Says `text` of the examples, if there are any. {} stands for their number."""
        if examples:
            self.notes.append(f"{_counted(text, examples)}: {some(examples, 3)}.")

    def caveat(self, text: str, examples: Sequence[str]) -> None:
        """A note that bears on the test figure. A model's card repeats it, without the examples."""
        self.note(text, examples)
        if examples:
            self.caveats.append(f"{_counted(text, examples)}.")

    def exclude_labels(self, labels: Sequence[str], with_images: Sequence[str] = ()) -> None:
        """The images of a multi-label dataset stay, as examples for the other classes, except those `with_images`."""
        if not (unwanted := set(labels)):
            return
        dropped = [sample for sample in self.samples if not unwanted.isdisjoint(sample.labels)]
        if unknown := sorted(unwanted - classes_of(dropped)):
            self.notes.append(f"No image has these excluded labels: {some(unknown)}.")
        fatal = set(with_images) if self.multi_label else unwanted
        self.note("{} images have an excluded label", [each.path for each in dropped if fatal & {*each.labels}])
        self.note("{} images lost an excluded label", [each.path for each in dropped if not fatal & {*each.labels}])
        kept = (sample for sample in self.samples if fatal.isdisjoint(sample.labels))
        self.samples = [sample.with_labels({*sample.labels} - unwanted) for sample in kept]


def _counted(text: str, examples: Sequence[str]) -> str:
    return text.replace("{}", f"{len(examples):,}", 1)


def invalid(message: str) -> InputError:
    return InputError("InvalidDataset", message)


class AmbiguityError(InputError):
    """This refusal shows, for each reading, the settings that choose it."""

    def __init__(self, doubt: str, readings: Readings, *, nameless: str | None = None) -> None:
        offers = (f"  # {' '.join(meaning.split())}\n{as_yaml(settings)}" for meaning, settings in readings.items())
        super().__init__(
            "InvalidDataset", "\n".join([f"{doubt} Say which under `dataset`:", *offers]), nameless=nameless
        )
        self.doubt, self.readings = doubt, readings


def as_yaml(settings: Mapping[str, object]) -> str:
    return "\n".join(f"  {name}: {json.dumps(value, ensure_ascii=False)}" for name, value in settings.items())


def case_twins(classes: list[str]) -> str | None:
    """The complaint, if any differ only in letter case or spaces. `a` and `A` may well be two letters to tell apart."""
    seen = {name: "".join(filter(str.isprintable, " ".join(name.split()))) for name in classes}
    prints = Counter(seen.values())
    if twins := [repr(name) for name in classes if prints[seen[name]] > 1]:
        return f"These classes differ only in spaces: {some(twins)}. Spell them alike, or rename one."
    spellings = Counter(text.casefold() for text in seen.values())
    if twins := [name for name, text in seen.items() if len(text) > 1 and spellings[text.casefold()] > 1]:
        return f"These classes differ only in letter case: {some(twins)}. Spell them alike, or rename one."
    return None
