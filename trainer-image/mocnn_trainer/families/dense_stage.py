"""A dense block's training step on the CPU, with the mathematics of the stock modules and far less memory traffic.

- Every layer's first batch norm sees the same earlier channels. So each feature map is normalised once, into one
  buffer, and a layer is left only its scale and shift. The features' gradients add up in one buffer too.
- The batch goes through in slices that stay in the cache. What is cheap to redo is redone going back, not stored.

Tensors are N×C×H×W, laid out channels-last.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

_SLICE_VALUES = 2**20
_MIN_SLICE = 16  # with fewer images and one thread, torch takes a far slower 1×1 convolution
_aten = torch.ops.aten


class Layer(Protocol):
    norm1: nn.BatchNorm2d
    conv1: nn.Conv2d
    norm2: nn.BatchNorm2d
    conv2: nn.Conv2d


class Moments(NamedTuple):
    mean: Tensor
    variance: Tensor


def dense_stage(inputs: Tensor, layers: Sequence[Layer], norm: nn.BatchNorm2d, pool: int) -> Tensor:
    """Runs the layers, then `norm`, ReLU, and an average pool of side `pool`. Updates the running statistics."""
    step = _Step(inputs, layers, norm, pool)
    output: Tensor = _Function.apply(step, inputs, *step.parameters)
    return output


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, step: "_Step", inputs: Tensor, *_: Tensor) -> Tensor:
        ctx.step = step
        return step.forward(inputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        step, ctx.step = ctx.step, None  # its buffers go as soon as it is done
        return None, step.backward(gradient), *(step.gradients[each] for each in step.parameters)


class _Step:
    """A step is one batch's way through a stage and back."""

    def __init__(self, inputs: Tensor, layers: Sequence[Layer], norm: nn.BatchNorm2d, pool: int) -> None:
        self._layers, self._norm, self._pool = layers, norm, pool
        modules = [norm, *(part for each in layers for part in (each.norm1, each.conv1, each.norm2, each.conv2))]
        self.parameters = [parameter for module in modules for parameter in module.parameters()]
        self.gradients: dict[Tensor, Tensor] = {}

        images, _, height, width = inputs.shape
        self._width, self._count = width, images * height * width
        self._features = inputs.new_empty(images, height, width, norm.num_features).permute(0, 3, 1, 2)
        self._moments = Moments(*inputs.new_empty(2, norm.num_features))
        self._bottlenecks: list[tuple[list[Tensor], Moments]] = []
        widest = max(norm.num_features, layers[0].conv1.out_channels)
        size = max(_MIN_SLICE, 1 << (_SLICE_VALUES // (widest * height * width)).bit_length())
        self._slices = [slice(start, start + size) for start in range(0, images, size)]
        self._shares = inputs.new_tensor([len(inputs[rows]) / images for rows in self._slices])

    def forward(self, inputs: Tensor) -> Tensor:
        self._append([inputs[rows] for rows in self._slices], 0)
        for layer in self._layers:
            self._append(self._grow(layer), layer.conv1.in_channels)
        self._track(self._norm, self._moments)
        return torch.cat([functional.avg_pool2d(self._read(self._norm, rows), self._pool) for rows in self._slices])

    def backward(self, gradient: Tensor) -> Tensor:
        self._feature_gradients = torch.zeros_like(self._features)
        for rows in self._slices:
            active = self._read(self._norm, rows)
            spread = _aten.avg_pool2d_backward(gradient[rows], active, [self._pool], [], [0], False, True, None)
            self._read_backward(self._norm, rows, active, spread)
        for layer in reversed(self._layers):
            self._grow_backward(layer, self._append_backward(layer.conv1.in_channels, layer.conv2.out_channels))
        return self._append_backward(0, self._layers[0].conv1.in_channels)

    def _grow(self, layer: Layer) -> list[Tensor]:
        """Returns a layer's new feature maps, by slice."""
        parts, partial = [], []
        for rows in self._slices:
            parts.append(functional.conv2d(self._read(layer.norm1, rows), layer.conv1.weight))
            partial.append(self._measure(parts[-1]))  # while it is in the cache
        moments = self._merge(partial)
        self._bottlenecks.append((parts, moments))
        self._track(layer.norm1, self._moments)
        self._track(layer.norm2, moments)
        scale, shift = _affine(layer.norm2, moments)
        return [functional.conv2d(self._activate(part, scale, shift), layer.conv2.weight, padding=1) for part in parts]

    def _grow_backward(self, layer: Layer, gradient: Tensor) -> None:
        parts, moments = self._bottlenecks.pop()
        norm, (scale, shift) = layer.norm2, _affine(layer.norm2, moments)
        masked = []
        for rows, part in zip(self._slices, parts, strict=True):
            active = self._activate(part, scale, shift)
            masked.append(_mask(self._convolution_backward(layer.conv2, active, gradient[rows]), active))
            self._accumulate(norm.bias, _total(masked[-1]))
            self._accumulate(norm.weight, _total(torch.mul(masked[-1], part, out=active)))
        inverse = (moments.variance + norm.eps).rsqrt()
        self.gradients[norm.weight].sub_(moments.mean * self.gradients[norm.bias]).mul_(inverse)

        # Batch norm passes the gradient on scaled, plus a line in its input that the whole batch decides.
        slope = -scale * inverse * self.gradients[norm.weight] / self._count
        offset = -scale * self.gradients[norm.bias] / self._count - slope * moments.mean
        for rows, part, own in zip(self._slices, parts, masked, strict=True):
            torch.addcmul(self._wide(offset), part, self._wide(slope), out=part).addcmul_(own, self._wide(scale))
            active = self._read(layer.norm1, rows)
            self._read_backward(layer.norm1, rows, active, self._convolution_backward(layer.conv1, active, part))

    def _append(self, parts: list[Tensor], start: int) -> None:
        """Normalises new feature maps into the buffer."""
        channels = slice(start, start + parts[0].shape[1])
        mean, variance = self._merge([self._measure(part) for part in parts])
        self._moments.mean[channels], self._moments.variance[channels] = mean, variance
        inverse = (variance + self._norm.eps).rsqrt()
        for rows, part in zip(self._slices, parts, strict=True):
            self._features[rows, channels] = torch.addcmul(self._wide(-mean * inverse), part, self._wide(inverse))

    def _append_backward(self, start: int, count: int) -> Tensor:
        channels = slice(start, start + count)
        gradient, normal = (each[:, channels].clone() for each in (self._feature_gradients, self._features))
        mean, slope = (_total(each) / self._count for each in (gradient, gradient * normal))
        inverse = (self._moments.variance[channels] + self._norm.eps).rsqrt()
        return gradient.sub_(self._wide(mean)).addcmul_(normal, self._wide(-slope)).mul_(self._wide(inverse))

    def _read(self, norm: nn.BatchNorm2d, rows: slice) -> Tensor:
        """Returns what `norm` and a ReLU make of the features that it sees."""
        return self._activate(self._features[rows, : norm.num_features], norm.weight, norm.bias)

    def _read_backward(self, norm: nn.BatchNorm2d, rows: slice, active: Tensor, gradient: Tensor) -> None:
        seen, gradient = (rows, slice(norm.num_features)), _mask(gradient, active)
        self._feature_gradients[seen].addcmul_(gradient, self._wide(norm.weight))
        self._accumulate(norm.bias, _total(gradient))
        self._accumulate(norm.weight, _total(gradient.mul_(self._features[seen])))

    def _convolution_backward(self, convolution: nn.Conv2d, inputs: Tensor, gradient: Tensor) -> Tensor:
        settings = (convolution.stride, convolution.padding, convolution.dilation, False, [0], 1, [True, True, False])
        results: list[Tensor] = _aten.convolution_backward(gradient, inputs, convolution.weight, None, *settings)
        self._accumulate(convolution.weight, results[1])
        return results[0]

    def _accumulate(self, parameter: Tensor, gradient: Tensor) -> None:
        if (total := self.gradients.setdefault(parameter, gradient)) is not gradient:
            total += gradient

    def _activate(self, inputs: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
        output = torch.empty_like(inputs, memory_format=torch.channels_last)
        return torch.addcmul(self._wide(shift), inputs, self._wide(scale), out=output).relu_()

    def _wide(self, per_channel: Tensor) -> Tensor:
        """It is written out along a whole row of pixels, so that kernels run long loops whatever the channel count."""
        return per_channel.expand(1, 1, self._width, -1).contiguous().permute(0, 3, 1, 2)

    def _measure(self, part: Tensor) -> Moments:
        count = part.numel() // part.shape[1]
        mean = _total(part) / count
        return Moments(mean, _total((part - self._wide(mean)).square_()) / count)

    def _merge(self, partial: list[Moments]) -> Moments:
        means, variances = (torch.stack(each) for each in zip(*partial, strict=True))
        mean = self._shares @ means
        return Moments(mean, self._shares @ (variances + (means - mean) ** 2))

    def _track(self, norm: nn.BatchNorm2d, moments: Moments) -> None:
        mean, variance = (each[: norm.num_features] for each in moments)
        norm.get_buffer("running_mean").lerp_(mean, norm.momentum or 0)
        norm.get_buffer("running_var").lerp_(variance * (self._count / (self._count - 1)), norm.momentum or 0)
        norm.get_buffer("num_batches_tracked").add_(1)


def _affine(norm: nn.BatchNorm2d, moments: Moments) -> tuple[Tensor, Tensor]:
    scale = norm.weight * (moments.variance + norm.eps).rsqrt()
    return scale, norm.bias - moments.mean * scale


def _mask(gradient: Tensor, active: Tensor) -> Tensor:
    """Does ReLU's backward pass, in place."""
    _aten.threshold_backward.grad_input(gradient, active, 0, grad_input=gradient)
    return gradient


def _total(values: Tensor) -> Tensor:
    """Sums per channel. torch's batch norm kernels do this too, but on two threads they took five times as long."""
    _, channels, _, width = values.shape
    return values.permute(0, 2, 3, 1).reshape(-1, width * channels).sum(0).view(width, channels).sum(0)
