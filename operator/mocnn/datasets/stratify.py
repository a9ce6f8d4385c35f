"""Holds out a share of each label of a multi-label dataset, by iterative stratification."""

from collections import Counter, defaultdict
from collections.abc import Sequence

NO_LABEL = ""
"""The images that have none are shared out as if this were theirs."""


def stratify(units: Sequence[Counter[str]], targets: dict[str, float], reserve: int, staying: int) -> set[int]:
    """Returns the units to hold out, given how often each has each label. The first `staying` were held out before.

    The rarest label chooses first, and settles all its units, so that the commoner labels don't add to its share. Each
    label gets at least one unit, and is left `reserve` of them.
    """
    holding = defaultdict(list)
    for number, unit in enumerate(units):
        for label in unit:
            holding[label].append(number)
    spare = Counter({label: len(numbers) - reserve for label, numbers in holding.items()})
    taken: set[int] = set()
    settled: set[int] = set()
    have: Counter[str] = Counter()

    def take(number: int) -> None:
        if number not in taken and all(spare[label] > 0 for label in units[number]):
            taken.add(number)
            have.update(units[number])
            spare.subtract(units[number].keys())

    for number in range(staying):
        take(number)
    for label in sorted(holding, key=lambda label: (targets[label], label)):
        for number in holding[label]:
            if number not in settled and have[label] + units[number][label] / 2 <= targets[label]:
                take(number)
        # Should every unit overshoot, the smallest is better than none.
        for number in () if have[label] else sorted(holding[label], key=lambda number: units[number].total()):
            if not have[label]:
                take(number)
        settled.update(holding[label])
    return taken
