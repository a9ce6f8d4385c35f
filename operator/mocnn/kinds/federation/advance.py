"""The course of a federation: keep its coordinator and its sites running until the coordinator has a model."""

from collections.abc import Iterator
from contextlib import suppress

from mocnn.api.errors import InputError
from mocnn.api.federation import FederationSpec, ModelSpec
from mocnn.api.status import Cause, Phase
from mocnn.documents.exchange import History, Network, Plan, Quorum
from mocnn.engine.state import Fetching, Standing
from mocnn.engine.supervisor import Supervisor
from mocnn.kinds.federation.state import FederationState, Participation
from mocnn.kinds.search.front import select
from mocnn.kinds.search.state import SearchState
from mocnn.registry import FAMILIES
from mocnn.store import CorruptError, Store, keys
from mocnn.tasks.assets import FetchAssets
from mocnn.tasks.coordinator import Coordinate
from mocnn.tasks.site import Participate, Share

_NO_ROOM = ("WaitingForGpu", "Unschedulable", "QuotaExceeded", "Queued")


def advance_federation(state: FederationState, supervisor: Supervisor) -> Standing:
    spec, coordination, store = state.spec, state.coordination, supervisor.store
    if not coordination.attempts and store.read(keys.call(state.uid)) is None:
        store.write(keys.call(state.uid), b"")  # to a key that may not list, Amazon S3 denies what is merely missing
    try:
        state.network = state.network or _network(spec.model, supervisor)
    except InputError as error:
        return Phase.FAILED, Cause.of(error)
    if not state.network:
        message = "The ArchitectureSearch that model.fromSearch names has not succeeded yet, or does not exist."
        return Phase.PENDING, Cause(reason="WaitingForSearch", message=message)

    if waiting := _fetch_asset(state, state.network, supervisor):
        return waiting

    if coordination.is_open:
        supervisor.want(coordination, Coordinate(plan=plan_of(spec, state.network)))
    _follow_history(state, store)
    if coordination.result:
        return Phase.SUCCEEDED, Cause(reason="Completed", message=f"Round {coordination.result.round} was the best.")
    if coordination.failure:
        return Phase.FAILED, coordination.failure

    for task in participations(spec):
        record = state.sites.setdefault(task.site, Participation(id=f"at-{task.site}"))
        if record.is_open:
            supervisor.want(record, task)
    failures = {name: record.failure for name, record in state.sites.items() if record.failure}
    needed = spec.min_sites or len(spec.site_names)
    if len(spec.site_names) - len(failures) < needed:
        return Phase.FAILED, _at_site(*next(iter(failures.items())))
    quorum = Quorum(min_sites=needed, timeout_seconds=spec.round_timeout_seconds, failed=list(failures))
    if store.read(keys.quorum(state.uid)) != quorum.to_bytes():
        store.save(keys.quorum(state.uid), quorum)
    return Phase.TRAINING if state.history.terms else Phase.PREPARING, _obstacle(state, supervisor)


def plan_of(spec: FederationSpec, network: Network) -> Plan:
    settings = {name: getattr(spec, name) for name in ("rounds", "local", "server", "tuning", "seed")}
    return Plan(sites=spec.site_names, network=network, **settings)


def participations(spec: FederationSpec) -> Iterator[Participate]:
    if simulation := spec.simulation:
        for index, name in enumerate(spec.site_names):
            shuffled = index < simulation.shuffled_sites
            share = Share(index=index, sites=simulation.sites, alpha=simulation.alpha, shuffled=shuffled)
            yield Participate(site=name, dataset=simulation.dataset, share=share)
    for site in spec.sites or ():
        if site.dataset:
            yield Participate(site=site.name, dataset=site.dataset)


def _follow_history(state: FederationState, store: Store) -> None:
    before = len(state.history.rounds)
    with suppress(CorruptError):  # the next round replaces it
        state.history = store.load(keys.history(state.uid), History) or state.history
    # Only crashes in a row add up, not those that are many rounds apart.
    for played in state.history.rounds[before:]:
        for record in (state.coordination, *(state.sites.get(name) for name in played.sites)):
            if record:
                record.failed_attempts = 0


def _network(model: ModelSpec, supervisor: Supervisor) -> Network | None:
    """None while the search that it comes from has not ended."""
    if not model.from_search:
        sizes = model.model_dump(include={"image_size", "patch_size"}, by_alias=False)
        return Network(family=model.family_name, architecture=model.architecture, **sizes)
    uid = supervisor.runner.find(SearchState.kind, model.from_search.name)
    search = supervisor.store.load(keys.state(uid, SearchState.kind), SearchState) if uid else None
    if not search or search.phase not in (Phase.SUCCEEDED, Phase.TRAINING_MODELS):
        return None
    assert search.dataset
    if model.from_search.candidate:
        search.shelf.recall(supervisor.store, search.uid, search.candidates, {model.from_search.candidate})
    family, architecture = FAMILIES[search.spec.space.family], select(search, model.from_search)
    size = model.image_size or family.input_size(architecture, search.dataset.image_size)
    return Network(family=family.name, architecture=architecture, image_size=size, asset=search.asset(architecture))


def _fetch_asset(state: FederationState, network: Network, supervisor: Supervisor) -> Standing | None:
    """None once the network has all that it needs."""
    name = FAMILIES[network.family].asset_name(network.architecture, state.spec.model.model)
    if network.asset or not name:
        return None
    state.fetching = fetching = state.fetching or Fetching(id="assets")
    if fetching.is_open:
        supervisor.want(fetching, FetchAssets(family=network.family, names=[name]))
    if not fetching.result:
        return Phase.FAILED if fetching.failure else Phase.PREPARING, fetching.failure
    network.asset = fetching.result.files[name]
    return None


def _obstacle(state: FederationState, supervisor: Supervisor) -> Cause | None:
    stuck = {name: cause for name, record in state.sites.items() if (cause := supervisor.obstacle_of(record))}
    running = sum(bool(record.current and record.current.running_since) for record in state.sites.values())
    for name, cause in stuck.items():
        if running and cause.reason in _NO_ROOM:
            message = f"All sites must run at once, and {running} of {len(state.sites)} do. Site {name}: {cause}"
            return Cause(reason="SitesNotScheduled", message=message)
        return _at_site(name, cause)
    if state.history.awaited and state.coordination.current and state.coordination.current.running_since:
        return Cause(reason="WaitingForSites", message=f"No answer yet from {', '.join(state.history.awaited)}.")
    return None


def _at_site(name: str, cause: Cause) -> Cause:
    return Cause(reason=cause.reason, message=f"Site {name}: {cause.message}")
