"""Settles which network a federation trains, and fetches the code or weights that it needs."""

from mocnn.api.federation import FederationSpec, ModelSpec
from mocnn.api.federation_status import FederationStatus
from mocnn.api.status import Cause, Phase
from mocnn.documents.exchange import Network
from mocnn.engine.assets import fetch_assets
from mocnn.engine.state import Fetching, Standing
from mocnn.engine.supervisor import Supervisor
from mocnn.families.base import FAMILIES
from mocnn.kinds.federation.state import FederationState
from mocnn.kinds.search.front import select
from mocnn.kinds.search.origin import WAITING_FOR_SEARCH
from mocnn.kinds.search.state import SearchState
from mocnn.store import keys
from mocnn.tasks.assets import FetchAssets


def awaited_searches(spec: FederationSpec, status: FederationStatus) -> list[tuple[str, str]]:
    is_settled = status.metric is not None  # the network decides the metric
    return [(SearchState.kind, spec.model.from_search.name)] if spec.model.from_search and not is_settled else []


def find_network(model: ModelSpec, supervisor: Supervisor) -> Network | Cause:
    """Returns the network, or why the search that it comes from can't give it yet."""
    return _network_from_search(model, supervisor) if model.from_search else given_network(model)


def given_network(model: ModelSpec) -> Network:
    family = FAMILIES[model.family_name]
    own_size = family.site_image_size and family.input_size(model.architecture, family.site_image_size)
    return Network(
        family=family.name,
        architecture=model.architecture,
        image_size=model.image_size or own_size,
        patch_size=model.patch_size,
        fit=family.fit,
    )


def _network_from_search(model: ModelSpec, supervisor: Supervisor) -> Network | Cause:
    assert model.from_search
    uid = supervisor.runner.find(SearchState.kind, model.from_search.name)
    search = supervisor.store.load(keys.state(uid, SearchState.kind), SearchState) if uid else None
    if not search or not _has_its_front(search):
        message = f"The ArchitectureSearch {model.from_search.name}, which model.fromSearch names, {_standing(search)}."
        return Cause(reason=WAITING_FOR_SEARCH, message=message)
    assert search.dataset
    if model.from_search.candidate:
        search.archive.recall(supervisor.store, search.uid, search.candidates, {model.from_search.candidate})
    family, architecture = FAMILIES[search.spec.space.family], select(search, model.from_search)
    size = model.image_size or family.input_size(architecture, search.dataset.image_size)
    return Network(
        family=family.name,
        architecture=architecture,
        image_size=size,
        asset=search.shape(architecture).asset,
        fit=search.dataset.fit or "pad",
    )


def _has_its_front(search: SearchState) -> bool:
    """A search of no generations is training its models from the start, and their candidates first."""
    is_training = any(candidate.required and candidate.is_open for candidate in search.candidates)
    return search.phase is Phase.SUCCEEDED or (search.phase is Phase.TRAINING_MODELS and not is_training)


def _standing(search: SearchState | None) -> str:
    if not search:
        return "does not exist, or has not begun"
    if search.phase is Phase.FAILED and search.cause:
        return f"failed with {search.cause.reason}. This federation starts once that search is mended and has ended"
    return "has not ended yet"


def fetch_asset(state: FederationState, network: Network, supervisor: Supervisor) -> Standing | None:
    """Returns None once the network has all that it needs."""
    name = FAMILIES[network.family].asset_name(network.architecture, state.spec.model.model)
    pinned = {name: network.asset} if name and network.asset else {}
    if not name or (state.coordination.result and pinned):
        return None
    state.fetching = fetching = state.fetching or Fetching(id="assets")
    if not (assets := fetch_assets(fetching, FetchAssets(family=network.family, names=[name]), pinned, supervisor)):
        return Phase.FAILED if fetching.failure else Phase.PREPARING, fetching.failure
    network.asset = assets[name]
    return None
