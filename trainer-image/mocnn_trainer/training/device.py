"""Opens the device that a task trains on, and makes the most of it."""

import ctypes
import platform
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy

import torch
from torch import Tensor, nn

from mocnn.api.errors import MocnnError
from mocnn.api.status import Cause

_BFLOAT16_MIN_WEIGHTS = 30_000
_BFLOAT16_MIN_SHARE = 0.9
_OLD_DRIVER = re.compile("driver on your system is too old|driver version is insufficient")
_OTHER_BUILD = "A build of torch that suits it will do (on a cluster, in trainer.image), and so will trainer.gpus: 0."


def open_device(name: str) -> torch.device:
    """A GPU that was asked for works, or the task fails: it never falls back to the CPU."""
    device = torch.device(name)
    if device.type != "cpu":
        if fault := gpu_fault(device):
            raise MocnnError(fault.reason, f"The trainer was given a GPU that torch cannot use. {fault.message}")
    elif platform.libc_ver()[0] == "glibc":
        _keep_freed_memory()
    return device


def gpu_fault(device: torch.device) -> Cause | None:
    """Returns why torch can't run a kernel on this GPU, and what to do, or None if it can. Makes it the current GPU."""
    try:
        if device.type == "cuda":
            torch.cuda.set_device(device)
        torch.ones(1, device=device).add_(1).item()
    except (RuntimeError, AssertionError, AttributeError) as error:  # the last two come from a build without CUDA
        if _OLD_DRIVER.search(str(error)):
            message = f"The GPU's driver is too old for CUDA {torch.version.cuda}, which this build of torch needs."
            return Cause(reason="GpuDriverTooOld", message=f"{message} Upgrade the driver. {_OTHER_BUILD}")
        message = f"Check the driver and trainer.runtimeClassName, or set trainer.gpus to 0. {str(error)[:300]}"
        if "no kernel image" in str(error):
            major, minor = torch.cuda.get_device_capability(device)
            message = (
                f"The {describe(device)} has compute capability {major}.{minor}, and this build of torch has kernels "
                f"only for {', '.join(torch.cuda.get_arch_list())}. {_OTHER_BUILD}"
            )
        return Cause(reason="GpuUnusable", message=message)
    return None


def clock(device: torch.device) -> float:
    """Waits for the work that the device has been given, and then tells the time."""
    torch.get_device_module(device).synchronize()
    return time.perf_counter()


def send(values: Tensor, device: torch.device) -> Tensor:
    """Copies them to the device. Only CUDA's copy is safe not to wait for."""
    return values.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else values.to(device)


@contextmanager
def tuned_kernels() -> Iterator[None]:
    """cuDNN times its algorithms for each new shape. That takes seconds, which only a training wins back."""
    torch.backends.cudnn.benchmark = True
    try:
        yield
    finally:
        torch.backends.cudnn.benchmark = False


def _keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, and every step would fault the same pages in again."""
    trim_threshold, mmap_max = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(mmap_max, 0)
    libc.mallopt(trim_threshold, -1)


def describe(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


def autocast(device: torch.device, precision: torch.dtype | None) -> torch.autocast:
    return torch.autocast(device.type, precision, enabled=precision is not None)


def half_precision(device: torch.device) -> torch.dtype | None:
    if device.type != "cuda":
        return None
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


def inference_precision(device: torch.device) -> torch.dtype | None:
    """Without gradients, bfloat16 speeds up every backbone on a CPU that has it."""
    if device.type != "cpu":
        return half_precision(device)
    capabilities = torch.cpu.get_capabilities()
    return torch.bfloat16 if capabilities.get("avx512_bf16") or capabilities.get("amx_bf16") else None


def fastest_precision(model: nn.Module, side: int) -> torch.dtype | None:
    """Returns half precision on a GPU, and bfloat16 on a CPU that has it, for a network that gains from it.

    It goes by the network's shape and not by a timing, so that a seed gives the same result each time.
    """
    device = next(model.parameters()).device
    precision = inference_precision(device)
    if device.type != "cpu" or not precision:
        return precision
    return precision if _gains_from_bfloat16(model) and not _strides_over_one_pixel(model, side) else None


def _gains_from_bfloat16(model: nn.Module) -> bool:
    """Dense convolutions gain, unless they are tiny. Depthwise ones and small transformers lose."""
    convolutions = [module for module in model.modules() if isinstance(module, nn.Conv2d)]
    if any(each.groups > 1 for each in convolutions):
        return False
    if any(getattr(module, "needs_float32_on_cpu", False) for module in model.modules()):
        return False
    weights = sum(each.weight.numel() for each in convolutions)
    return weights >= max(_BFLOAT16_MIN_WEIGHTS, _BFLOAT16_MIN_SHARE * sum(map(Tensor.numel, model.parameters())))


@torch.no_grad()
def _strides_over_one_pixel(model: nn.Module, side: int) -> bool:
    """In bfloat16, oneDNN leaves part of such a convolution's gradient unwritten, so that it may hold NaN."""
    trial, sides = deepcopy(model).eval(), []
    for layer in trial.modules():
        if isinstance(layer, nn.Conv2d) and max(layer.stride) > 1:
            layer.register_forward_pre_hook(lambda _, inputs: sides.extend(inputs[0].shape[2:]))
    trial(torch.zeros(1, 3, side, side))
    return 1 in sides


def captured(model: nn.Module, batch: Tensor) -> Callable[[Tensor], Tensor]:
    """Runs forward and backward as CUDA graphs, which saves launching hundreds of small kernels a step."""
    statistics = [buffer.clone() for buffer in model.buffers()]
    # Capturing replaces a module's forward, so it gets a wrapper, and the model stays free for other batch sizes.
    graphed: nn.Module = torch.cuda.make_graphed_callables(nn.Sequential(model).train(), (batch,))  # type: ignore[assignment]
    for buffer, before in zip(model.buffers(), statistics, strict=True):
        buffer.copy_(before)  # undoes the warm-up
    return lambda inputs: (graphed if inputs.shape == batch.shape else model)(inputs)
