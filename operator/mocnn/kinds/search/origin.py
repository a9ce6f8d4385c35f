"""Starts a search from an earlier one: its shapes, its networks' weights, and what its survey found."""

from mocnn.api.errors import InputError
from mocnn.api.search import SearchSpec
from mocnn.api.search_status import SearchStatus
from mocnn.api.status import Cause, Phase
from mocnn.documents.origin import Ancestor, Inherited, Origin
from mocnn.documents.results import TrainedNetwork
from mocnn.engine.state import Standing
from mocnn.engine.supervisor import Supervisor
from mocnn.kinds.search.front import scored, undominated
from mocnn.kinds.search.state import SPACE_SURVEY, SearchState
from mocnn.store import keys

WAITING_FOR_SEARCH = "WaitingForSearch"
_MOST_OF_THE_FRONT = 16
_SHAPES_ONLY = "The earlier search has no record of the images that it trained on, so only its shapes are used."


def awaited_origin(spec: SearchSpec, status: SearchStatus) -> list[tuple[str, str]]:
    return [(SearchState.kind, spec.start_from)] if spec.start_from and status.reason == WAITING_FOR_SEARCH else []


def find_origin(state: SearchState, supervisor: Supervisor) -> Standing | None:
    """Returns None unless it must wait. Under `mocnn run`, a state has its origin from the start."""
    if not (name := state.spec.start_from) or state.origin or state.dataset:
        return None
    uid = supervisor.runner.find(state.kind, name) or name
    if uid == state.uid:
        raise InputError(
            "InvalidSpec", "startFrom names this very search. Give the earlier one's UID: see `mocnn list`."
        )
    earlier = supervisor.store.load(keys.state(uid, state.kind), SearchState)
    if not earlier or not earlier.phase.is_final:
        standing = "has not ended yet" if earlier else "does not exist. For one that was deleted, give its UID"
        return Phase.PENDING, Cause(reason=WAITING_FOR_SEARCH, message=f"The search {name} in startFrom {standing}.")
    state.origin = origin_of(earlier, state.spec, was_named=True)
    return None


def origin_of(earlier: SearchState, spec: SearchSpec, *, was_named: bool) -> Origin:
    if earlier.spec.space.family != spec.space.family:
        family = earlier.spec.space.family
        raise InputError("InvalidSpec", f"The search in startFrom is of the family {family}. Set space.family to that.")
    if not earlier.dataset or not (inherited := _inherited(earlier)):
        raise InputError("NoResults", f"The search {earlier.name} trained no network, so nothing can start from it.")
    held_out = min((each.network.held_out for each in inherited if each.network), default=1)
    for each in inherited:
        each.network = each.network and _handed_down(each.network)
    dataset, seed = earlier.dataset.model_copy(update={"notes": [], "skipped_files": []}), earlier.spec.search.seed
    survey = record.result if (record := earlier.surveys.get(SPACE_SURVEY)) else None
    previous = None if was_named else earlier.origin
    if previous and previous.ancestor.dataset.digest == dataset.digest:
        # The new split names its ancestor by that digest, so only one of the two can be offered.
        previous, was_named = None, True
    return Origin(
        ancestor=Ancestor(name=earlier.name, dataset=dataset, held_out=held_out, seed=seed, was_named=was_named),
        space=earlier.spec.space,
        survey=survey.model_copy(update={"networks": []}) if survey and survey.scores else None,
        inherited=inherited,
        previous=previous and previous.model_copy(update={"previous": None}),
    )


def settle_origin(state: SearchState) -> None:
    """Weights are inherited only from the search that the images were split against."""
    assert state.dataset
    offered = state.origin.choices if state.origin else []
    since = state.dataset.changes and state.dataset.changes.since
    if origin := next((each for each in offered if each.ancestor.dataset.digest == since), None):
        origin.previous = None
    elif origin := next((each for each in offered if each.ancestor.was_named), None):
        state.dataset.notes.insert(0, _SHAPES_ONLY)
        origin.previous, origin.survey, origin.ancestor.dataset.ledger = None, None, None
        for each in origin.inherited:
            each.network = None
    state.origin = origin


def _inherited(earlier: SearchState) -> list[Inherited]:
    """Returns its picks and the most accurate of its front, the costliest first."""
    front = [earlier.architecture(each.candidate) for each in undominated(scored(earlier))[-_MOST_OF_THE_FRONT:]]
    picks = [choice.architecture for choice in earlier.choices if choice.architecture]
    found = []
    for architecture in {each.id: each for each in (*front, *picks)}.values():
        if networks := [record.result for record in earlier.all_trainings(architecture) if record.result]:
            requests = [choice.request for choice in earlier.choices if choice.architecture == architecture]
            network = next(filter(_is_worth_inheriting, reversed(networks)), None)
            found.append((networks[0].flops, Inherited(architecture=architecture, network=network, picked_by=requests)))
    return [each for _, each in sorted(found, key=lambda pair: pair[0], reverse=True)]


def _handed_down(network: TrainedNetwork) -> TrainedNetwork:
    """The new split will hold out nothing that it has seen, and its earlier scores are of other images."""
    lineage = [each.model_copy(update={"validation_accuracy": None}) for each in network.lineage]
    return network.model_copy(update={"held_out": 1, "can_teach": False, "is_inherited": True, "lineage": lineage})


def _is_worth_inheriting(network: TrainedNetwork) -> bool:
    """A frozen network has only a head. One that holds nothing out would leave no validation images."""
    is_trained = bool(network.weights and network.lineage) and network.lineage[-1].name != "frozen"
    return is_trained and network.held_out > 0 and not network.is_worse_than_its_parent
