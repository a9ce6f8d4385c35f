"""Opens the device that a task trains on, and makes the most of it."""

import ctypes
import platform
from collections.abc import Callable

import torch
from torch import Tensor, nn

from mocnn.api.errors import MocnnError

_BFLOAT16_MIN_WEIGHTS = 30_000
_BFLOAT16_MIN_SHARE = 0.9


def open_device(name: str) -> torch.device:
    """A GPU that was asked for works, or the task fails: it never falls back to the CPU."""
    device = torch.device(name)
    if device.type == "cuda":
        if fault := gpu_fault(device):
            raise MocnnError("GpuUnusable", f"The trainer was given a GPU that torch cannot use. {fault}")
        torch.backends.cudnn.benchmark = True  # a training repeats the same few shapes
    elif platform.libc_ver()[0] == "glibc":
        _keep_freed_memory()
    return device


def gpu_fault(device: torch.device) -> str | None:
    """Why torch can't run a kernel on this GPU, and what to do, or None if it can. Makes it the current GPU."""
    try:
        torch.cuda.set_device(device)
        torch.ones(1, device=device).add_(1).item()
    except (RuntimeError, AssertionError, AttributeError) as error:  # the last two come from a build without CUDA
        if "no kernel image" in str(error):
            major, minor = torch.cuda.get_device_capability(device)
            return (
                f"The {describe(device)} has compute capability {major}.{minor}, and this build of torch has kernels "
                f"only for {', '.join(torch.cuda.get_arch_list())}. Install a build that supports it (on a cluster, "
                "in trainer.image), or set trainer.gpus to 0."
            )
        return f"Check the driver and trainer.runtimeClassName, or set trainer.gpus to 0. {str(error)[:300]}"
    return None


def _keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, and every step would fault the same pages in again."""
    trim_threshold, mmap_max = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(mmap_max, 0)
    libc.mallopt(trim_threshold, -1)


def describe(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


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


def fastest_precision(model: nn.Module) -> torch.dtype | None:
    """Half precision on a GPU, and bfloat16 on a CPU that has it, for a network that gains from it.

    It goes by the network's shape and not by a timing, so that a seed gives the same result each time.
    """
    device = next(model.parameters()).device
    precision = inference_precision(device)
    if device.type == "cpu" and precision and not _gains_from_bfloat16(model):
        return None
    return precision


def _gains_from_bfloat16(model: nn.Module) -> bool:
    """Dense convolutions gain, unless they are tiny. Depthwise ones and small transformers lose."""
    convolutions = [module for module in model.modules() if isinstance(module, nn.Conv2d)]
    if any(each.groups > 1 for each in convolutions):
        return False
    if any(getattr(module, "needs_float32_on_cpu", False) for module in model.modules()):
        return False
    weights = sum(each.weight.numel() for each in convolutions)
    return weights >= max(_BFLOAT16_MIN_WEIGHTS, _BFLOAT16_MIN_SHARE * sum(map(Tensor.numel, model.parameters())))


def captured(model: nn.Module, batch: Tensor) -> Callable[[Tensor], Tensor]:
    """Forward and backward as CUDA graphs, which saves launching hundreds of small kernels a step."""
    statistics = [buffer.clone() for buffer in model.buffers()]
    # Capturing replaces a module's forward, so it gets a wrapper, and the model stays free for other batch sizes.
    graphed: nn.Module = torch.cuda.make_graphed_callables(nn.Sequential(model).train(), (batch,))  # type: ignore[assignment]
    for buffer, before in zip(model.buffers(), statistics, strict=True):
        buffer.copy_(before)  # undoes the warm-up
    return lambda inputs: (graphed if inputs.shape == batch.shape else model)(inputs)
