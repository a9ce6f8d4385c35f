"""The stored state of a federation. The rounds themselves are the coordinator's."""

from collections.abc import Iterator
from typing import Any

from mocnn.api.federation import FederationSpec
from mocnn.documents.exchange import Departure, History, Network
from mocnn.documents.federated_card import FederatedCard
from mocnn.engine.state import Fetching, ReadyModel, State, TaskRecord


class Coordination(TaskRecord[FederatedCard]):
    """The record of the coordinator's task."""


class Participation(TaskRecord[Departure]):
    """The record of a site's task."""


class FederationState(State):
    """All that the engine knows of a federation."""

    kind = "FederatedTraining"

    spec: FederationSpec
    network: Network | None = None
    fetching: Fetching | None = None
    coordination: Coordination = Coordination(id="coordinator")
    sites: dict[str, Participation] = {}
    """Those that we run."""
    history: History = History()

    def records(self) -> Iterator[TaskRecord[Any]]:
        if self.fetching:
            yield self.fetching
        yield self.coordination
        yield from self.sites.values()

    @property
    def has_begun(self) -> bool:
        return self.history.terms is not None

    def ready_models(self) -> dict[str, ReadyModel]:
        card, key = self.coordination.result, self.coordination.result_key
        return {self.name: ReadyModel(card, key)} if card and key else {}
