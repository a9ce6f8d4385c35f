"""Runs code as if on a GPU. Tensors stay on the CPU, but are marked, and torch's rules for devices are enforced.

torch's own fake tensors hold no values, so no training could run on them.
"""

import operator
from contextlib import ExitStack, contextmanager
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

_MAY_MIX = {"copy_", "__set__", "__deepcopy__", "_has_compatible_shallow_copy_type", "view_as", "expand_as"}
_IN_PLACE = {"__iadd__", "__isub__", "__imul__", "__itruediv__"}
_FLOATS_ONLY = {"interpolate", "matmul", "__matmul__", "mm", "bmm"}
_CONVOLUTIONS = {"conv2d", "conv3d"}


def _is_marked(tensor):
    return getattr(tensor.untyped_storage(), "is_on_gpu", False)


def _tensors(values):
    return [each for each in tree_leaves(values) if isinstance(each, Tensor)]


def _convolved(function, *args, **kwargs):
    """On tiny maps the CPU's half-precision kernels give gradients of stray memory, so this rounds a float32 result."""
    if not torch.is_autocast_enabled("cpu"):
        return function(*args, **kwargs)
    precision = torch.get_autocast_dtype("cpu")
    with torch.amp.autocast("cpu", enabled=False):
        return function(*(each.float() if isinstance(each, Tensor) else each for each in args), **kwargs).to(precision)


class SimulatedGpu(TorchFunctionMode):
    """The mark is on the storage, so that views share it."""

    def __init__(self, device):
        super().__init__()
        self.device = torch.device(device)

    def __torch_function__(self, function, _types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), dict(kwargs or {})
        if name == "__get__" and _is_marked(args[0]):
            answers = {"device": self.device, "is_cpu": False, "is_cuda": self.device.type == "cuda"}
            if (attribute := function.__self__.__name__) in answers:
                return answers[attribute]
        if name in ("to", "cpu"):
            return self._moved(args[0], args[1:] if name == "to" else ("cpu",), kwargs)
        if name == "_parse_to":
            return function(*args, **kwargs)

        inputs = _tensors((args, kwargs))
        if is_on_gpu := any(map(_is_marked, inputs)):
            self._check(name, args, inputs)
        if name == "pin_memory":
            return args[0].clone()
        if kwargs.get("device") is not None:
            is_on_gpu, kwargs["device"] = torch.device(kwargs["device"]).type != "cpu", "cpu"
            if is_on_gpu and kwargs.get("generator"):
                raise RuntimeError("Expected a generator of the GPU")
        result = (_convolved if name in _CONVOLUTIONS else operator.call)(function, *args, **kwargs)
        on_cpu = [each.untyped_storage() for each in inputs if not _is_marked(each)]
        for each in _tensors(result) if is_on_gpu else ():
            if not any(each.untyped_storage() is storage for storage in on_cpu):
                self._mark(each)
        return result

    def _moved(self, tensor, args, kwargs):
        wants_copy = kwargs.pop("copy", False)
        device, dtype, _, layout = torch._C._nn._parse_to(*args, **kwargs)
        is_on_gpu = device.type != "cpu" if device else _is_marked(tensor)
        if args and isinstance(args[0], Tensor):
            is_on_gpu = _is_marked(args[0])
        copy = wants_copy or is_on_gpu != _is_marked(tensor)
        moved = tensor.to(dtype or tensor.dtype, copy=copy, memory_format=layout or torch.preserve_format)
        return self._mark(moved) if is_on_gpu else moved

    def _mark(self, tensor):
        if tensor.dtype is torch.float64 and self.device.type == "mps":
            raise TypeError("MPS has no float64")
        tensor.untyped_storage().is_on_gpu = True
        return tensor

    def _check(self, name, args, inputs):
        """Of a call with at least one tensor on the GPU."""
        if name in ("numpy", "__array__", "pin_memory"):
            raise TypeError(f"{name} takes no tensor on {self.device}")
        if name in _FLOATS_ONLY and not inputs[0].is_floating_point():
            raise RuntimeError(f"{name} is not implemented for {inputs[0].dtype} on {self.device}")
        is_mixed = any(each.ndim and not _is_marked(each) for each in inputs)
        if name == "__getitem__":
            is_mixed = not _is_marked(args[0])
        elif name == "__setitem__":
            target, indices, values = args[0], _tensors(args[1]), _tensors(args[2])
            is_mixed = any(each.ndim and _is_marked(each) != _is_marked(target) for each in values if indices)
            is_mixed |= not _is_marked(target) and any(map(_is_marked, indices))
        elif name in _IN_PLACE or (name.endswith("_") and not name.endswith("__")):
            is_mixed |= not _is_marked(inputs[0])
        if is_mixed and name not in _MAY_MIX:
            raise RuntimeError(
                f"{name}: expected all tensors to be on the same device, but found {self.device} and cpu"
            )


class _CpuAutocast(torch.autocast):
    def __init__(self, _device_type, *args, **kwargs):
        super().__init__("cpu", *args, **kwargs)


@contextmanager
def simulated_gpu(device="cuda:0", free_bytes=2**34):
    stand_ins = {
        "set_device": lambda _: None,
        "synchronize": lambda: None,
        "get_device_name": lambda _: "simulated GPU",
        "is_bf16_supported": lambda **_: True,
        "mem_get_info": lambda _: (free_bytes, free_bytes),
        "get_rng_state": torch.get_rng_state,
        "set_rng_state": torch.set_rng_state,
    }
    with ExitStack() as stack:
        for name, stand_in in stand_ins.items():
            stack.enter_context(mock.patch.object(torch.get_device_module(device), name, stand_in, create=True))
        stack.enter_context(mock.patch.object(torch, "autocast", _CpuAutocast))
        stack.enter_context(SimulatedGpu(device))
        yield device
