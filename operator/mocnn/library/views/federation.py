"""A federation in words."""

from typing import Any

from mocnn.kinds.federation.state import FederationState
from mocnn.kinds.federation.summary import describe_findings, summarise_federation
from mocnn.library.console import say
from mocnn.library.views import View


class FederationView(View[FederationState]):
    """Prints a line for each round."""

    def __init__(self) -> None:
        self._rounds: int | None = None
        self._noted: set[str] = set()

    def follow(self, state: FederationState) -> str:
        for name, findings in state.history.findings.items():
            if (findings.skipped or findings.notes) and name not in self._noted:
                self._noted.add(name)
                say(describe_findings(name, findings.skipped, findings.notes))
        rounds = state.history.rounds
        for each in rounds[len(rounds) if self._rounds is None else self._rounds :]:
            settings = f"learning rate {each.learning_rate:.3g}, {each.local_epochs:.3g} local epochs"
            outcome = "undone" if each.undone else f"validation {each.score.metric:.1%}"
            say(f"[{each.number}/{state.spec.rounds}] {outcome}, {settings}")
            for name, part in each.sites.items():
                if part.rejection:
                    say(f"  The update of {name} was rejected: {part.rejection}.")
        self._rounds = len(rounds)
        return f"{len(rounds)} of {state.spec.rounds} rounds done"

    def outcome(self, state: FederationState, before: FederationState) -> dict[str, Any]:
        return summarise_federation(state).plain()

    def contents(self, state: FederationState) -> str:
        return f"{len(state.history.rounds)} federated rounds"

    def models_standing(self, state: FederationState) -> str:
        return f"the one model is named {state.name}, and the phase is {state.phase}"
