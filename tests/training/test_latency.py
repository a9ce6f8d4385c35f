import numpy as np
import pytest

from mocnn_trainer.tasks.latency import held_out, prices


def test_prices_are_recovered_and_none_is_negative():
    amounts = np.random.default_rng(0).lognormal(0, 1, (30, 3)) * [1, 1e9, 1e4]
    assert prices(amounts, amounts @ [0.1, 2e-9, 0]) == pytest.approx([0.1, 2e-9, 0], rel=1e-6, abs=1e-15)
    assert prices(amounts, np.maximum(0.1, amounts @ [1, 1e-9, -1e-5])).min() == 0


def test_a_network_has_no_say_in_its_own_prediction():
    amounts, timings = np.arange(1.0, 6)[:, None], np.array([2.0, 4, 6, 8, 500])
    assert held_out(amounts, timings)[-1] == pytest.approx(10)
