"""The simulated GPU refuses what a real one would."""

import pytest
import torch

from tests.support.simulated_gpu import simulated_gpu

MISTAKES = {
    "mixed devices": lambda gpu, cpu: gpu[1:] + cpu[1:],
    "numpy": lambda gpu, _: (2 * gpu).numpy(),
    "indices on the GPU": lambda gpu, cpu: cpu[gpu.long()],
    "values on the CPU": lambda gpu, cpu: gpu.__setitem__(cpu.long(), cpu),
    "a total on the CPU": lambda gpu, cpu: cpu.sum().add_(gpu.sum()),
    "a layer left behind": lambda gpu, _: torch.nn.Linear(3, 1)(gpu),
    "resizing bytes": lambda gpu, _: torch.nn.functional.interpolate(gpu.byte().view(1, 1, 1, 3), 2, mode="bilinear"),
}


@pytest.mark.parametrize("mistake", MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_raises(mistake):
    with simulated_gpu() as device:
        mistake(torch.ones(3), torch.ones(3))
        with pytest.raises((RuntimeError, TypeError), match="cuda:0"):
            mistake(torch.ones(3, device=device), torch.ones(3))


def test_gradients_are_on_their_weights_device():
    with simulated_gpu() as device:
        layer = torch.nn.Linear(3, 1).to(device)
        layer(torch.ones(3).to(device)).backward()
        assert layer.weight.grad.is_cuda


def test_a_half_precision_convolution_of_a_tiny_volume_has_the_right_gradient():
    torch.manual_seed(0)
    with simulated_gpu() as device:
        layer, volume = torch.nn.Conv3d(256, 256, 3, padding=1).to(device), torch.randn(2, 256, 2, 2, 2).to(device)
        (exact,) = torch.autograd.grad(layer(volume).square().sum(), layer.weight)
        for _ in range(5):  # the fault shows once memory is reused
            with torch.autocast("cuda", torch.bfloat16):
                outputs = layer(volume)
            (gradient,) = torch.autograd.grad(outputs.float().square().sum(), layer.weight)
            assert outputs.dtype is torch.bfloat16
            assert (gradient - exact).norm() < 0.02 * exact.norm()


def test_apples_gpu_has_no_float64():
    with simulated_gpu("mps") as device, pytest.raises(TypeError, match="float64"):
        torch.ones(3, device=device).double()
