import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from mocnn.scores.calibration import calibration_error, fit_temperature


@given(st.floats(0.1, 10))
def test_a_known_temperature_is_recovered(temperature):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 5))
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)  # drawn from softmax(logits)
    assert fit_temperature(logits * temperature, truth) == pytest.approx(temperature, rel=0.06)


def test_a_few_right_answers_do_not_make_a_model_certain():
    logits = np.tile([3.0, 0, 0], (18, 1))
    assert softmax(logits[0] / fit_temperature(logits, np.zeros(18, int)))[0] == pytest.approx(19 / 20, abs=1e-4)


def test_the_calibration_error_weighs_each_bin_by_its_images():
    probabilities = np.array([[1, 0]] * 3 + [[0.35, 0.65]] * 2)
    assert calibration_error(probabilities, np.array([0, 0, 1, 1, 1])) == pytest.approx(3 / 5 * 1 / 3 + 2 / 5 * 0.35)
