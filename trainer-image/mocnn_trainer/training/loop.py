"""The one training loop, which candidates, final models and a federation's sites all use."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import torch._dynamo  # the first optimiser would import it, and that second would count as training
from torch import Tensor, nn

from mocnn_trainer.training.device import captured, tuned_kernels
from mocnn_trainer.training.tensors import Groups, Weights

Loss = Callable[[Tensor, Any], Tensor]
"""From a batch's logits and targets."""


class Loop:
    """It steps a model through batches: forward, loss, backward and update, in mixed precision if one is given."""

    def __init__(
        self,
        model: nn.Module,
        optimizers: Sequence[torch.optim.Optimizer],
        loss: Loss,
        precision: torch.dtype | None = None,
        adjust_gradients: Callable[[], None] | None = None,
    ) -> None:
        self.model, self._optimizers, self._loss, self._adjust_gradients = model, optimizers, loss, adjust_gradients
        self.device = device = next(model.parameters()).device
        self._random = torch if device.type == "cpu" else torch.get_device_module(device)
        self._forward: Callable[[Tensor], Tensor] = model
        self._peak_rates = [group["lr"] for each in optimizers for group in each.param_groups]
        self._autocast = torch.autocast(device.type, precision, enabled=precision is not None, cache_enabled=False)
        self._scaler = torch.GradScaler(device.type, enabled=precision is torch.float16)
        self.loss_sum = torch.zeros((), device=device)  # on the device, so that no step waits for it

    @tuned_kernels()
    def step(self, inputs: Tensor, targets: Any, rate_factor: float = 1) -> None:
        groups = (group for each in self._optimizers for group in each.param_groups)
        for group, peak in zip(groups, self._peak_rates, strict=True):
            group["lr"] = peak * rate_factor
        with self._autocast:
            logits = self._forward(inputs)
        loss = self._loss(logits.float(), targets)
        self._scaler.scale(loss).backward()
        if self._adjust_gradients:
            for optimizer in self._optimizers:
                self._scaler.unscale_(optimizer)
            self._adjust_gradients()
        for optimizer in self._optimizers:
            self._scaler.step(optimizer)
            optimizer.zero_grad()
        self._scaler.update()
        self.loss_sum += loss.detach()

    @torch.no_grad()
    def infer(self, inputs: Tensor) -> Tensor:
        with self._autocast:
            logits: Tensor = self.model(inputs)
        return logits.float()

    @tuned_kernels()
    def capture_graph(self, batch: Tensor) -> None:
        with self._autocast:
            self._forward = captured(self.model, batch)

    def tensors(self) -> Groups:
        """Returns all that the next step depends on."""
        groups = {"model": self.model.state_dict(), "loop": {"loss": self.loss_sum, "generator": self._generator()}}
        if scaler := self._scaler.state_dict():
            groups["scaler"] = {name: torch.tensor(scaler[name]) for name in ("scale", "_growth_tracker")}
        for number, optimizer in enumerate(self._optimizers):
            states = optimizer.state_dict()["state"].items()
            groups[f"optimizer{number}"] = {
                f"{i}.{name}": value for i, state in states for name, value in state.items()
            }
        return groups

    def restore(self, groups: Groups) -> None:
        self.model.load_state_dict(groups["model"])
        self.loss_sum.copy_(groups["loop"]["loss"])
        generator = groups["loop"].get("generator")
        if generator is not None and generator.shape == self._generator().shape:  # not if the device's kind changed
            self._random.set_rng_state(generator)
        if self._scaler.is_enabled():
            scaler = {name: value.item() for name, value in groups.get("scaler", {}).items()}
            self._scaler.load_state_dict(self._scaler.state_dict() | scaler)
        for number, optimizer in enumerate(self._optimizers):
            _restore_optimizer(optimizer, groups.get(f"optimizer{number}", {}))

    def _generator(self) -> Tensor:
        """Returns the state that dropout draws from."""
        state: Tensor = self._random.get_rng_state()
        return state


def _restore_optimizer(optimizer: torch.optim.Optimizer, tensors: Weights) -> None:
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    states: dict[int, Weights] = defaultdict(dict)
    for key, value in tensors.items():
        index, name = key.split(".")
        # Fused optimisers walk raw memory, so a moment must be laid out like its parameter.
        parameter = parameters[int(index)]
        is_moment = value.ndim and value.shape == parameter.shape
        states[int(index)][name] = torch.empty_like(parameter).copy_(value) if is_moment else value
    optimizer.load_state_dict(optimizer.state_dict() | {"state": states})
