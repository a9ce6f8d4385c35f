"""The task that scores a candidate."""

from mocnn.api.training import Training
from mocnn.documents.results import Result
from mocnn.store import keys
from mocnn.tasks.base import Attempt
from mocnn.tasks.train import Train


class TrainCandidate(Train):
    """Trains on the training split, and scores on the validation split."""

    name = "candidate"
    outcome = Result
    entry_point = "mocnn_trainer.tasks.candidate:train_candidate"

    recipe: Training

    def result_key(self, attempt: Attempt) -> str:
        return keys.result(self.key)
