"""The stored state of a federation. The rounds themselves are the coordinator's."""

from collections.abc import Iterator
from typing import Any

from mocnn.api.federation import FederationSpec
from mocnn.api.status import Phase
from mocnn.api.trainer import SiteTrainer
from mocnn.documents.base import Json
from mocnn.documents.exchange import Departure, History, Network
from mocnn.documents.federated_card import FederatedCard
from mocnn.engine.state import Fetching, ReadyModel, State, TaskRecord

_NEW_SPLIT = (
    "Its first rounds were played under an earlier mocnn, which split each site's data in another way. Some test "
    "examples were trained on then, so the test score may be too high."
)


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
    earlier: Coordination | None = None
    """What it was before the rounds were last raised. Its model stands until the next one is ready."""
    first_rounds: int | None = None
    """spec.rounds as the coordinator was first given them."""
    sites: dict[str, Participation] = {}
    """External sites are not among them."""
    history: History = History()
    notes: list[str] | None = None
    """What its card must say of its figures."""

    @classmethod
    def migrate(cls, document: Json, found: int) -> None:
        super().migrate(document, found)
        if found == 1:
            document["firstRounds"] = document["spec"]["rounds"]
        if document.get("history", {}).get("rounds"):
            document["notes"] = [_NEW_SPLIT]

    def adopt(self, spec: FederationSpec) -> None:
        """The CRD of 0.1.0 wrote empty fields into every site's trainer, so in its resources they mean nothing."""
        spec = spec.model_copy(deep=True)
        for site in spec.sites or () if self.first_format == 1 else ():
            site.trainer = site.trainer and SiteTrainer(**site.trainer.model_dump(exclude_defaults=True))
        super().adopt(spec)

    @property
    def may_resume(self) -> bool:
        """Its rounds can always be raised."""
        return True

    @property
    def needs_files(self) -> bool:
        return self.phase is not Phase.SUCCEEDED

    def records(self) -> Iterator[TaskRecord[Any]]:
        if self.fetching:
            yield self.fetching
        yield self.coordination
        yield from self.sites.values()

    @property
    def has_begun(self) -> bool:
        return self.history.terms is not None

    def ready_models(self) -> dict[str, ReadyModel]:
        for record in (self.coordination, self.earlier):
            if record and record.result and record.result_key:
                return {self.name: ReadyModel(record.result, record.result_key)}
        return {}
