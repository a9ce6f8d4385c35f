"""Loads a fetched model into PyTorch."""

from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from mocnn.api.errors import InputError
from mocnn.documents import cards
from mocnn.documents.cards import FetchedCard
from mocnn.families.base import FAMILIES
from mocnn.scores.runtime import open_runtime
from mocnn_trainer.families.base import Blueprint, Classifier


class FetchedModel(nn.Module):
    """It takes and returns what the folder's model.onnx does."""

    offsets: Tensor

    def __init__(self, network: nn.Module, card: FetchedCard) -> None:
        super().__init__()
        self.network, self.card = network, card
        self.temperature = card.calibration.temperature if card.calibration else 1
        offsets = card.calibration.offsets if card.calibration else None
        self.register_buffer("offsets", torch.tensor(offsets or 0.0), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.network(images)
        return logits / self.temperature + self.offsets


def load_model(folder: str | Path, *, trust_code: bool = False) -> FetchedModel:
    """Returns the model in a folder from `mocnn fetch`, on the CPU and in evaluation mode. Nothing is downloaded.

    A custom model is built by running its own code, so it needs `trust_code=True`.
    """
    folder = Path(folder)
    card = FetchedCard.of(folder)
    if card.family not in FAMILIES:
        raise InputError("InvalidModel", f"{folder} is of the family {card.family}, which is not installed.")
    if FAMILIES[card.family].runs_users_code and not trust_code:
        raise InputError("InvalidModel", f"Loading {folder} runs its author's code. Pass trust_code=True to allow it.")
    weights = safetensors.torch.load_file(folder / cards.WEIGHTS)
    with torch.random.fork_rng(devices=[]):
        network = _build(card, folder)
    network.load_state_dict(weights)
    return FetchedModel(network, card).eval()


def _build(card: FetchedCard, folder: Path) -> nn.Module:
    _, channels, *_, side = open_runtime((folder / cards.ONNX).read_bytes()).get_inputs()[0].shape
    code = folder.resolve() / cards.CODE if cards.CODE in card.files else None
    blueprint = Blueprint(card.family, card.architecture, side, len(card.classes), channels, card.asset, code)
    return blueprint.build() if FAMILIES[card.family].segments else Classifier(blueprint)
