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
        status.best_round = best.number
    if state.history.rounds:
        last = state.history.rounds[-1]
        status.round, status.validation = last.number, round(last.score.metric, 4)
        status.sites_reporting = sum(part.weight is not None for part in last.sites.values())
    if (card := state.coordination.result) and card.test_score is not None:
        status.test = round(card.test_score, 4)
    return status


def _site(state: FederationState, name: str) -> SiteStatus:
    status = SiteStatus(name=name)
    if findings := state.history.findings.get(name):
        status.skipped, status.notes = findings.skipped, findings.notes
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
    noted = {site.name for site in previous.sites if site.skipped or site.notes}
    for site in status.sites:
        if (site.skipped or site.notes) and site.name not in noted:
            yield Milestone("Warning", "SiteHasNotes", describe_findings(site.name, site.skipped or 0, site.notes or 0))


def describe_findings(site: str, skipped: int, notes: int) -> str:
    return f"Site {site}: files skipped: {skipped:,}; notes on its data: {notes:,}. Its own log has the details."
