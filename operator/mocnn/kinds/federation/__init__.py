"""The FederatedTraining kind."""

from mocnn.api.federation import FederatedTraining
from mocnn.api.federation_status import FederationStatus
from mocnn.engine.kind import COMMON_COLUMNS, Column, Kind
from mocnn.kinds.federation.advance import abandon_federation, advance_federation
from mocnn.kinds.federation.network import awaited_searches
from mocnn.kinds.federation.state import FederationState
from mocnn.kinds.federation.summary import federation_milestones, summarise_federation
from mocnn.kinds.search.origin import WAITING_FOR_SEARCH

_POLL_SECONDS = 5  # no event tells of a round's end

FEDERATION = Kind(
    resource=FederatedTraining,
    status=FederationStatus,
    state=FederationState,
    short_name="fedtrain",
    noun="federation",
    advance=advance_federation,
    summarise=lambda state, _now: summarise_federation(state),
    milestones=federation_milestones,
    next_pass=lambda status, _previous: None if status.reason == WAITING_FOR_SEARCH else _POLL_SECONDS,
    awaits=awaited_searches,
    abandon=abandon_federation,
    columns=(
        Column("Phase", "string", ".status.phase"),
        Column("Round", "integer", ".status.round"),
        Column("Sites", "integer", ".status.sitesReporting"),
        Column("Metric", "string", ".status.metric"),
        Column("Validation", "number", ".status.validation"),
        *COMMON_COLUMNS,
        Column("Best-Round", "integer", ".status.bestRound", wide=True),
        Column("Test", "number", ".status.test", wide=True),
    ),
    gauges={
        "round": "Rounds that are done.",
        "sitesReporting": "Sites whose update went into the last round.",
        "validation": "The last round's validation score.",
    },
    view="mocnn.library.views.federation:FederationView",
    report="mocnn.report.federation:page",
)
