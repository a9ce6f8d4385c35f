"""The task that trains a final model."""

from mocnn.api.training import FinalTraining
from mocnn.documents.cards import ModelCard
from mocnn.store import keys
from mocnn.tasks.base import Attempt
from mocnn.tasks.train import Train


class TrainModel(Train):
    """Trains a picked network, exports it, and scores it on the test split."""

    name = "model"
    outcome = ModelCard
    entry_point = "mocnn_trainer.tasks.model:train_model"
    key_fields = (*Train.key_fields, "int8")

    recipe: FinalTraining
    int8: bool | None = None
    """True to quantise it too. If the store holds the same model without int8, that one is not trained again."""

    def result_key(self, attempt: Attempt) -> str:
        return keys.card(self.key)
