"""Gives a candidate a short training first, if the spec asks for that, and says what the strategy is to learn."""

from mocnn.api.training import default_epochs
from mocnn.engine.supervisor import Supervisor
from mocnn.kinds.search.candidate import Candidate, ShortTrial
from mocnn.kinds.search.costs import Costs
from mocnn.kinds.search.state import SearchState
from mocnn.registry import FAMILIES
from mocnn.search import FrontPruner, Trial
from mocnn.tasks.candidate import TrainCandidate


def earns_full_training(state: SearchState, supervisor: Supervisor, candidate: Candidate, task: TrainCandidate) -> bool:
    """False while its short trial runs, and if that fails or gets it pruned."""
    if not (epochs := _short_epochs(state)):
        return True
    short = candidate.short = candidate.short or ShortTrial(id=candidate.id.replace("net", "short"))
    if short.promoted is not None:
        return short.promoted
    if short.is_open:
        supervisor.want(short, task.model_copy(update={"epochs": epochs}))
    if short.is_open:
        return False

    # The candidate answers for its trial's hours and failure, so that limits and retries need not know of trials.
    candidate.gpu_seconds, short.gpu_seconds = candidate.gpu_seconds + short.gpu_seconds, 0
    if not (trial := _trial(state, candidate)):
        candidate.failure = short.failure
        short.reopen()
        return False
    earlier = [each for other in state.candidates if other is not candidate and (each := _trial(state, other))]
    pruner = FrontPruner()
    short.promoted = not pruner.should_prune(trial, earlier)
    short.estimate = None if short.promoted else pruner.estimate(trial, earlier)
    return short.promoted


def feedback(state: SearchState, candidate: Candidate) -> tuple[float | None, float | None]:
    """The accuracy and the seconds to tell the strategy of a candidate that has ended."""
    if not candidate.result:
        return candidate.short.estimate if candidate.short else None, None
    return candidate.result.accuracy, candidate.result.train_seconds if _is_fast_from_scratch(state) else None


def _is_fast_from_scratch(state: SearchState) -> bool:
    return not state.spec.training.is_paper and not FAMILIES[state.spec.space.family].recipe


def _short_epochs(state: SearchState) -> int | None:
    """None also where a full training would be no longer."""
    assert state.dataset
    training = state.spec.training
    if not training.short_epochs or not _is_fast_from_scratch(state):
        return None
    full = default_epochs(sum(state.dataset.counts["train"]), training.max_epochs)
    return training.short_epochs if training.short_epochs < full else None


def _trial(state: SearchState, candidate: Candidate) -> Trial | None:
    if not candidate.short or not (short := candidate.short.result):
        return None
    cost = Costs(short.flops, short.parameters, candidate.latency_ms).of(state.spec.search.cost)
    return Trial(cost, short.accuracy, candidate.result.accuracy if candidate.result else None)
