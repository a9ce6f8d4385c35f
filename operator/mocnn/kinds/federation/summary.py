"""Summarises a federation's state as its status."""

from collections.abc import Iterator

from mocnn.api.federation_status import FederationStatus, SiteStatus
from mocnn.api.status import Cause
from mocnn.engine.kind import Milestone
from mocnn.kinds.federation.state import FederationState


def summarise_federation(state: FederationState) -> FederationStatus:
    status = FederationStatus(**state.standing(), sites=[_site(state, name) for name in state.spec.site_names])
    if state.network:
        status.metric = "dice" if state.network.segments else "accuracy"
    if best := state.history.best:
        last = state.history.rounds[-1]
        status.round, status.best_round, status.validation = last.number, best.number, round(last.score.metric, 4)
        status.sites_reporting = sum(part.weight is not None for part in last.sites.values())
    if (card := state.coordination.result) and card.test_score is not None:
        status.test = round(card.test_score, 4)
    return status


def _site(state: FederationState, name: str) -> SiteStatus:
    status = SiteStatus(name=name)
    for each in state.history.rounds:
        if part := each.sites.get(name):
            status.validation = round(part.score.metric, 4) if part.score else status.validation
            if part.weight is not None:
                status.round, status.weight, status.problem = each.number, round(part.weight, 4), None
            elif part.rejection:
                status.problem = Cause(reason="UpdateRejected", message=f"Round {each.number}: {part.rejection}.")
    if (record := state.sites.get(name)) and record.failure:
        status.problem = record.failure
    return status


def federation_milestones(status: FederationStatus, previous: FederationStatus) -> Iterator[Milestone]:
    known = [site.problem for site in previous.sites]
    for site in status.sites:
        if site.problem and site.problem not in known:
            yield Milestone("Warning", site.problem.reason, f"Site {site.name}: {site.problem.message}")
