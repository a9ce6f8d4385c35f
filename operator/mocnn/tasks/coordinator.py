"""The task that coordinates a federation."""

from mocnn.documents.exchange import Plan
from mocnn.documents.federated_card import FederatedCard
from mocnn.store import keys
from mocnn.tasks.base import Attempt, Task


class Coordinate(Task):
    """Runs the rounds, and exports the best one's weights."""

    name = "coordinator"
    outcome = FederatedCard
    entry_point = "mocnn_trainer.federated.coordinator:coordinate"
    key_fields = ("plan",)

    plan: Plan

    def result_key(self, attempt: Attempt) -> str:
        return f"{keys.resource(attempt.owner)}/model/{keys.CARD}"
