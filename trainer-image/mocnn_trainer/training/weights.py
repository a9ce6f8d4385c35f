"""Keeps a trained network's weights in the store, with its logits for the held-out images."""

import safetensors.torch
import torch
from torch import Tensor, nn

from mocnn.documents.files import Checksum, StoredFile
from mocnn.store import keys
from mocnn_trainer.context import Context
from mocnn_trainer.training.tensors import cpu_copies

_LOGITS, _FEATURES = "held-out logits", "features"


def save_weights(model: nn.Module, logits: Tensor, features: Tensor | None, context: Context) -> StoredFile:
    """A frozen backbone is left out, as its asset holds it."""
    frozen = {name for name, parameter in model.named_parameters() if not parameter.requires_grad}
    is_from_asset = getattr(model.network, "is_frozen", False)
    tensors = {name: value for name, value in model.state_dict().items() if not (is_from_asset and name in frozen)}
    if features is not None:
        tensors[_FEATURES] = features
    content = safetensors.torch.save(cpu_copies(tensors | {_LOGITS: logits}))
    checksum = Checksum.of(content)
    file = StoredFile(key=keys.network(checksum.sha256), checksum=checksum)
    context.with_retries(context.store.write, file.key, content)
    return file


def load_weights(
    model: nn.Module, file: StoredFile | None, context: Context, *, is_inherited: bool = False
) -> Tensor | None:
    """Returns the logits. The weights of an earlier release's model come with none.

    Inherited weights may be for other classes, so only those of the right shape are taken.
    """
    assert file
    tensors = safetensors.torch.load_file(context.fetch_whole(file.key, file.checksum.matches))
    logits, _ = tensors.pop(_LOGITS, None), tensors.pop(_FEATURES, None)
    own = model.state_dict()
    if is_inherited:
        tensors = {name: value for name, value in tensors.items() if name in own and value.shape == own[name].shape}
    model.load_state_dict(own | tensors)
    return logits


def load_features(file: StoredFile, context: Context) -> Tensor:
    with safetensors.safe_open(context.fetch_whole(file.key, file.checksum.matches), "pt") as tensors:
        features: Tensor = tensors.get_tensor(_FEATURES)
    return features.to(context.device, torch.float32)
