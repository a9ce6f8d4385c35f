"""The ArchitectureSearch kind."""

from mocnn.api.search import ArchitectureSearch
from mocnn.api.search_status import SearchStatus
from mocnn.engine.kind import COMMON_COLUMNS, Column, Kind
from mocnn.kinds.search.advance import advance_search, conclude_search
from mocnn.kinds.search.events import next_search_pass, search_facts, search_milestones
from mocnn.kinds.search.origin import awaited_origin
from mocnn.kinds.search.state import SearchState
from mocnn.kinds.search.summary import summarise_search

SEARCH = Kind(
    resource=ArchitectureSearch,
    status=SearchStatus,
    state=SearchState,
    short_name="archsearch",
    noun="search",
    advance=advance_search,
    conclude=conclude_search,
    summarise=summarise_search,
    milestones=search_milestones,
    facts=search_facts,
    next_pass=next_search_pass,
    awaits=awaited_origin,
    columns=(
        Column("Phase", "string", ".status.phase"),
        Column("Trained", "string", ".status.progress"),
        Column("Left", "string", ".status.timeLeft"),
        Column("Running", "integer", ".status.running"),
        Column("Failed", "integer", ".status.failed"),
        Column("Front", "integer", ".status.frontSize"),
        Column("Best-Val-Accuracy", "number", ".status.bestAccuracy"),
        *COMMON_COLUMNS,
        Column("Projected", "number", ".status.projectedGpuHours", wide=True),
        Column("Gen", "integer", ".status.generation", wide=True),
        Column("Cached", "integer", ".status.cached", wide=True),
        Column("Finish", "string", ".status.estimatedFinish", wide=True),
    ),
    gauges={
        "bestAccuracy": "The best validation accuracy so far.",
        "hypervolume": "The front's accuracy, averaged over cost budgets.",
    },
    candidate_counts=("trained", "cached", "running", "waiting", "failed"),
    view="mocnn.library.views.search:SearchView",
    report="mocnn.report.search:page",
)
