"""The trainer's network against one of stock modules."""

import torch
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from torch.nn.functional import cross_entropy

from mocnn_trainer.families.base import Blueprint
from mocnn_trainer.training.device import captured
from tests.support.specs import dense
from tests.support.stock import as_stock


def twins(values, size, device, dtype):
    torch.manual_seed(0)
    architecture = dense(values)
    ours = Blueprint("densenet", architecture, size, 3).build()
    with torch.no_grad():
        for parameter in ours.parameters():
            if parameter.ndim == 1:  # scales that are negative, or exactly zero, too
                parameter.normal_()[0] = 0
    stock = as_stock(ours, architecture, size, 3)
    return ours.to(device, dtype, memory_format=torch.channels_last), stock.to(device, dtype)


def step(network, images, labels, forward=None):
    """Logits, gradients and batch norm's statistics."""
    network.zero_grad()
    logits = (forward or network)(images)
    cross_entropy(logits, labels).backward()
    return [logits, *(parameter.grad for parameter in network.parameters()), *network.buffers()]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.integers(1, 3), st.integers(1, 9)), min_size=1, max_size=3),
    st.integers(4, 15),
    st.integers(2, 40),
)
@example([(1, 2), (2, 3)], 97, 3)
def test_outputs_gradients_and_statistics_match(device, monkeypatch, blocks, size, batch):
    monkeypatch.setattr("mocnn_trainer.families.dense_stage._SLICE_VALUES", 1)  # several slices, the last one short
    ours, stock = twins([value for block in blocks for value in block], size, device, torch.float64)
    for _ in range(2):
        images = torch.randn(batch, size, size, 3, dtype=torch.float64, device=device).permute(0, 3, 1, 2)
        labels = torch.randint(3, (batch,), device=device)
        torch.testing.assert_close(step(ours, images, labels), step(stock, images, labels), rtol=1e-7, atol=1e-9)
    torch.testing.assert_close(ours.eval()(images), stock.eval()(images))


def test_single_precision_stays_near_the_truth():
    torch.manual_seed(0)
    images, labels = torch.randn(40, 32, 32, 3).permute(0, 3, 1, 2), torch.randint(3, (40,))
    truth = step(twins([4, 8] * 3, 32, "cpu", torch.float64)[1], images.double(), labels)
    ours, _ = twins([4, 8] * 3, 32, "cpu", torch.float32)
    for found, expected in zip(step(ours, images, labels), truth, strict=True):
        # No tighter: rounding turns the odd ReLU on or off, in stock modules too.
        assert (found - expected).double().norm() <= 1e-6 + 0.02 * expected.double().norm()


if torch.cuda.is_available():  # not a skip, which would fail CI

    def test_a_captured_graph_trains_as_the_network_does():
        ours, stock = twins([2, 4, 2, 4], 8, "cuda", torch.float64)
        images = torch.randn(21, 8, 8, 3, dtype=torch.float64, device="cuda").permute(0, 3, 1, 2)
        labels = torch.randint(3, (21,), device="cuda")
        forward = captured(ours, images[:8].clone())
        for batch in zip(images.split(8), labels.split(8), strict=True):
            torch.testing.assert_close(step(ours, *batch, forward), step(stock, *batch))
