"""Counts what a real network costs, by running one image through it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode, sdpa_flop_count

from mocnn.families.outline import Convolution, Cost, Outline
from mocnn.families.workload import FLOAT_ONLY, workload

_FOLDED = nn.BatchNorm2d | nn.Identity | nn.Dropout | nn.ReLU | nn.ReLU6 | nn.Flatten
"""ONNX Runtime folds these into their neighbours."""
_IN_INT8 = nn.Linear | nn.BatchNorm1d | nn.MaxPool2d | nn.AvgPool2d | nn.AdaptiveAvgPool2d


def measure(model: nn.Module, input_shape: tuple[int, ...]) -> Cost:
    model.eval()
    with torch.no_grad(), flop_counter() as counter:
        model(next(model.parameters()).new_zeros(1, *input_shape))
    return Cost(flops=counter.get_total_flops() // 2, parameters=sum(each.numel() for each in model.parameters()))


def measure_workload(model: nn.Module, input_shape: tuple[int, ...]) -> dict[str, int]:
    """Returns the amounts that footprints are predicted from, as a family with a formula gets them from its outline."""
    images = next(model.eval().parameters()).new_zeros(1, *input_shape)
    _, flops, steps = traced(model, images)
    tally = Tally()
    tally.add(model, model, flops, steps)
    return tally.workload


class Step(NamedTuple):
    """A step is one call of a layer, with the number of values that it reads and writes."""

    layer: str
    inputs: int
    outputs: int


def traced(model: nn.Module, inputs: Tensor) -> tuple[Tensor, int, list[Step]]:
    """Returns its output, its FLOPs, and the calls of its innermost layers."""
    steps: list[Step] = []

    def record(name: str, _layer: nn.Module, given: tuple[object, ...], output: object) -> None:
        if isinstance(output, Tensor):
            steps.append(Step(name, sum(each.numel() for each in given if isinstance(each, Tensor)), output.numel()))

    with ExitStack() as hooks, torch.no_grad(), flop_counter() as counter:
        for name, layer in model.named_modules():
            if not isinstance(layer, _FOLDED) and not list(layer.children()):
                hooks.enter_context(layer.register_forward_hook(partial(record, name)))
        outputs = model(inputs)
    return outputs, counter.get_total_flops() // 2, steps


class Tally:
    """A tally adds up a network's work, one part after another."""

    def __init__(self) -> None:
        self.flops, self._float_only, self._outline = 0, 0, Outline(side=0)

    def add(self, part: nn.Module, wider: nn.Module, flops: int, steps: list[Step]) -> None:
        """The FLOPs and the steps are those of `wider`, which differs from the part only in having more channels."""
        self.flops += flops
        narrowed: dict[int, int] = {}
        for name, inputs, values in steps:
            self._outline.maps = self._outline.maps or [inputs]
            layer = part.get_submodule(name)
            if isinstance(layer, nn.Conv2d | nn.Linear):
                own, whole = layer.weight, wider.get_parameter(f"{name}.weight")
                pixels = values // len(whole)
                self.flops -= pixels * (whole.numel() - own.numel())
                narrowed[values] = pixels * len(own)
                self._outline.maps += [narrowed[values]] if pixels > 1 else []
                if isinstance(layer, nn.Conv2d):
                    self._outline.convolutions.append(Convolution(own.shape[1], len(own), own.shape[2], pixels))
                    continue
            self._outline.passes.append(narrowed.get(values, values))
            self._float_only += 0 if isinstance(layer, _IN_INT8) else self._outline.passes[-1]

    @property
    def workload(self) -> dict[str, int]:
        convolved = sum(
            each.inputs * each.outputs * each.kernel**2 * each.pixels for each in self._outline.convolutions
        )
        work = {**workload(self._outline), "matrixProducts": self.flops - convolved, FLOAT_ONLY: self._float_only}
        return {kind: amount for kind, amount in work.items() if amount > 0}


@contextmanager
def flop_counter() -> Iterator[FlopCounterMode]:
    """It can't see into fused kernels, so attention runs unfused. On Apple's GPUs that has a kernel of its own."""
    on_apple = {
        torch.ops.aten._scaled_dot_product_attention_math_for_mps: lambda *shapes, **_: sdpa_flop_count(*shapes[:3])
    }
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False, custom_mapping=on_apple) as counter:
            yield counter
    finally:
        torch.backends.mha.set_fastpath_enabled(True)
