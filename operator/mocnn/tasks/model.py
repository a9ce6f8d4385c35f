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

    recipe: FinalTraining

    def result_key(self, attempt: Attempt) -> str:
        return keys.card(self.key)
