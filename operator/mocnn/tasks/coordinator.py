"""The task that coordinates a federation."""

from mocnn.documents.exchange import FederationPlan
from mocnn.documents.federated_card import FederatedCard
from mocnn.store import Store, keys
from mocnn.store.models import lost_files
from mocnn.tasks.base import Attempt, Task


class Coordinate(Task):
    """Runs the rounds, and exports the best one's weights."""

    name = "coordinator"
    outcome = FederatedCard
    entry_point = "mocnn_trainer.tasks.coordinator:coordinate"
    keeps_checkpoint = True

    plan: FederationPlan
    raised_rounds: int | None = None
    earlier_weights: str | None = None
    """The key of the model that fewer rounds gave, to go on from if the checkpoint is gone."""
    notes: list[str] | None = None
    """They go into the card."""

    @property
    def rounds(self) -> int:
        return self.raised_rounds or self.plan.rounds

    def accepts(self, outcome: FederatedCard, attempt: Attempt, store: Store) -> bool:
        return not lost_files(outcome, attempt.result_key, store)

    def result_key(self, attempt: Attempt) -> str:
        folder = f"model-{self.raised_rounds}" if self.raised_rounds else "model"
        return f"{keys.resource(attempt.owner)}/{folder}/{keys.CARD}"
