"""Signs in a search's results that the user should know of."""

import math
from collections.abc import Iterator, Sequence

from mocnn.api.network import Value
from mocnn.api.search import Selection
from mocnn.documents.cards import ModelCard
from mocnn.documents.footprint import Footprint
from mocnn.kinds.search.front import scored, undominated
from mocnn.kinds.search.state import SearchState

_NOTABLE_GAIN = 0.01
_FAR_BELOW = 0.05


def advice_on(state: SearchState) -> Iterator[str]:
    """The advice is about the most accurate network."""
    if not (front := undominated(scored(state))):
        return
    best, result, *_ = front[-1]
    at_edge = [
        f"{name} is {values[index]}"
        for (name, values), index in zip(state.spec.space.choices.items(), best.point, strict=True)
        if _is_largest_number(values, index)
    ]
    if at_edge:
        yield f"The best network lies at the edge of the space: {', '.join(at_edge[:4])}. A wider range may do better."

    last_quarter = math.ceil(len(result.accuracies) / 4)
    earlier, last = result.accuracies[:-last_quarter], result.accuracies[-last_quarter:]
    if earlier and max(last) - max(earlier) >= _NOTABLE_GAIN:
        yield (
            f"The best network was still improving: its last epochs added {100 * (max(last) - max(earlier)):.1f} "
            "points. Longer training may do better."
        )


def warning_about(state: SearchState, card: ModelCard, request: Selection, measured: Footprint | None) -> str | None:
    warnings, candidate = [], state.candidate_for(card.architecture)
    if candidate and candidate.result and card.test_interval[1] < candidate.result.accuracy - _FAR_BELOW:
        warnings.append(
            f"It scores {card.test_accuracy:.0%} on the test split, far below its candidate's "
            f"{candidate.result.accuracy:.0%} on validation. The two splits may differ, or finalTraining may not suit."
        )
    if measured and not measured.within(request):
        warnings.append(
            f"It is over its cap, at {', '.join(measured.described(request))}. Lower the cap for a smaller network."
        )
    if card.training.shortfall:
        warnings.append(card.training.shortfall)
    if (last := state.last_training(card.architecture)) and last.failure:
        warnings.append(f"It was not trained further, as that failed with {last.failure}")
    if card.int8 and (shortfall := card.int8.shortfall):
        warnings.append(shortfall)
    return " ".join(warnings) or None


def _is_largest_number(values: Sequence[Value], index: int) -> bool:
    """It must be the last choice too, as a family lists first what can't be widened."""
    numbers = [float(value) for value in values if type(value) in (int, float)]
    return len(numbers) == len(values) > 1 and index == len(values) - 1 and numbers[index] == max(numbers)
