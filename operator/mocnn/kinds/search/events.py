"""The Events and conditions of a search."""

from collections.abc import Iterator

from mocnn.api.search_status import SearchStatus
from mocnn.api.status import Cause
from mocnn.documents.cards import metric_name
from mocnn.documents.dataset import baseline_name
from mocnn.engine.kind import Fact, Milestone


def search_milestones(status: SearchStatus, previous: SearchStatus) -> Iterator[Milestone]:
    phase, dataset = status.phase, status.dataset
    if dataset and not previous.dataset:
        yield Milestone("Normal", "Prepared", f"{dataset.images} images of {dataset.classes} classes.")
        if dataset.skipped:
            yield Milestone("Warning", "ImagesSkipped", f"{dataset.skipped}: {'; '.join(dataset.skipped_files)}")
    if status.generation > previous.generation and not phase.is_final:
        yield Milestone("Normal", "NewGeneration", f"Generation {status.generation}; {status.front_size} on the front.")
    for failure in status.failures:
        if failure not in previous.failures:
            yield Milestone("Warning", "CandidateFailed", f"{failure.id}: {failure}")
    metric = metric_name(status.dataset.metric or "accuracy") if status.dataset else "accuracy"
    known = {(model.name, model.test_accuracy) for model in previous.models}
    for model in status.models:
        if model.phase == "Ready" and (model.name, model.test_accuracy) not in known:
            yield Milestone("Normal", "ModelReady", f"Model {model.name} has test {metric} {model.test_accuracy:.4f}.")


def search_facts(status: SearchStatus) -> Iterator[Fact]:
    if status.dataset and status.best_accuracy is not None:
        baseline = round(status.dataset.baseline_accuracy, 4)
        beats = status.best_accuracy > baseline
        message = f"{baseline_name(status.dataset.metric or 'accuracy')} scores {baseline} on the validation split."
        yield Fact(
            "BeatsBaseline", beats, Cause(reason="AboveBaseline" if beats else "NotAboveBaseline", message=message)
        )


def next_search_pass(status: SearchStatus, previous: SearchStatus) -> float | None:
    """It is due at once while results need no Job, as one pass gets through only so many."""
    return 0 if status.cached + status.failed > previous.cached + previous.failed else None
