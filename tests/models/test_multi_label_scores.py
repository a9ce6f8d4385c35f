"""The maths of the multi-label problem."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import average_precision_score, f1_score

from mocnn.documents.dataset import baseline_score
from mocnn.problems import MultiLabel
from mocnn.scores.precision import Ranking

PROBLEM = MultiLabel()
SEEDS = st.integers(0, 2**32)


def draw(images, seed=0, centres=(-1, -2, -3, -4)):
    """Labels, and the calibrated logits that they were drawn from. A lower centre makes a rarer class."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(centres, 2.5, (images, len(centres))).astype(np.float32)
    return (rng.random(logits.shape) < expit(logits)).astype(np.uint8), logits


@given(SEEDS, st.integers(0, 3))
def test_the_score_is_scikit_learns_even_with_ties(seed, decimals):
    truth, logits = draw(300, seed)
    logits = logits.round(decimals)
    assert PROBLEM.score(truth, logits) == pytest.approx(average_precision_score(truth, logits))


@given(SEEDS)
def test_weighted_images_count_as_in_scikit_learn(seed):
    (truth, logits), weights = draw(300, seed), np.random.default_rng(seed).exponential(size=300)
    expected = average_precision_score(truth, logits, sample_weight=weights)
    assert Ranking(truth, logits).mean(weights) == pytest.approx(expected)


def test_a_class_that_no_image_has_is_left_out_of_the_mean():
    truth, logits = draw(300)
    truth[:, 3] = 0
    assert PROBLEM.score(truth, logits) == PROBLEM.score(truth[:, :3], logits[:, :3])


def test_a_model_that_never_looks_scores_the_baseline():
    truth, logits = draw(300)
    assert PROBLEM.score(truth, 0 * logits) == pytest.approx(baseline_score(truth.sum(axis=0), PROBLEM.metric, 300))


def test_the_interval_mostly_holds_the_score_of_endless_images():
    true = PROBLEM.score(*draw(100_000))
    intervals = [PROBLEM.interval(*draw(300, seed)) for seed in range(1, 31)]
    assert sum(low <= true <= high for low, high in intervals) >= 24


def test_the_interval_mostly_holds_the_score_of_many_rare_classes():
    centres = np.linspace(-4, -8, 20)
    true = PROBLEM.score(*draw(40_000, 0, centres))
    intervals = [PROBLEM.interval(*draw(300, seed, centres)) for seed in range(1, 21)]
    assert sum(low <= true <= high for low, high in intervals) >= 17


def test_a_perfect_score_on_ten_images_is_not_certain():
    truth = np.eye(2, dtype=np.uint8)[np.arange(10) % 2]
    assert PROBLEM.interval(truth, truth.astype(np.float32))[0] < 0.8


def test_one_image_does_not_show_that_a_model_is_better():
    truth, logits = draw(300)
    better = logits.copy()
    better[np.where(truth[:, 3], logits[:, 3], np.inf).argmin(), 3] = 20
    assert PROBLEM.gain_interval(truth, logits, better, np.arange(300))[0] < 0


def test_more_shots_of_the_same_scenes_do_not_narrow_the_interval():
    (truth, logits), scenes = draw(200), np.repeat(np.arange(200), 4)
    assert PROBLEM.interval(truth[scenes], logits[scenes], scenes) == pytest.approx(PROBLEM.interval(truth, logits))


def test_a_model_is_told_from_a_noisier_copy_of_itself():
    truth, logits = draw(500)
    noisier = logits + np.random.default_rng(1).normal(0, 2, logits.shape)
    assert PROBLEM.gain_interval(truth, noisier, logits, np.arange(500))[0] > 0


def test_calibration_undoes_a_temperature_and_each_classs_shift():
    truth, logits = draw(5000)
    distorted = 2 * (logits + np.array([1, 0.5, 1.5, 0.5]))
    assert np.abs(PROBLEM.calibrate(truth, distorted)[1].applied(distorted) - logits).mean() < 0.15


def test_a_few_right_answers_do_not_make_a_model_certain():
    truth = np.eye(3, dtype=np.uint8)[np.arange(18) % 3]
    logits = np.where(truth, 9, -9).astype(np.float32)
    assert PROBLEM.probabilities(PROBLEM.calibrate(truth, logits)[1].applied(logits)).max() < 0.96


def test_thresholds_beat_one_half_on_new_images():
    (held_out, logits), (truth, new) = draw(200, centres=(-2, -3, -4, -5, -6)), draw(20_000, 1, (-2, -3, -4, -5, -6))
    fitted, calibration = PROBLEM.calibrate(held_out, logits)
    probabilities = PROBLEM.probabilities(calibration.applied(new))
    ours, plain = (f1_score(truth, each.answers(probabilities), average="macro") for each in (fitted, PROBLEM))
    assert ours > plain + 0.02


def test_a_class_with_one_held_out_image_takes_nearly_the_others_threshold():
    truth, logits = draw(300)
    truth[:, 3], logits[:, 3] = np.arange(300) == logits[:, 3].argmin(), logits[:, 3] - 5
    *others, rare = PROBLEM.calibrate(truth, logits)[0].thresholds
    assert rare == pytest.approx(np.mean(others), abs=0.05)


def test_with_no_held_out_images_every_threshold_is_one_half():
    assert PROBLEM.calibrate(*draw(0))[0].thresholds == [0.5] * 4


def test_plainly_absent_classes_do_not_hide_a_calibration_error():
    truth, logits = draw(2000)
    alone = PROBLEM.calibration_error(truth, expit(logits + 1))
    padded = np.pad(truth, [(0, 0), (0, 96)]), np.pad(expit(logits + 1), [(0, 0), (0, 96)])
    assert PROBLEM.calibration_error(*padded) == pytest.approx(alone)


def test_the_expected_loss_of_noise_is_near_its_loss_on_real_labels():
    truth, logits = draw(3000)
    noisier = logits + np.random.default_rng(1).normal(0, 1, logits.shape)
    lost = PROBLEM.score(truth, logits) - PROBLEM.score(truth, noisier)
    assert PROBLEM.expected_loss(expit(logits), expit(noisier)) == pytest.approx(lost, abs=0.015)


def test_random_outputs_hit_as_often_as_chance():
    hits = PROBLEM.hits(draw(5000)[0], draw(5000, seed=1)[1])
    assert hits.found.mean() == pytest.approx(hits.chance, abs=0.02)


def test_outputs_that_are_all_alike_hit_nothing():
    truth, logits = draw(300)
    assert not PROBLEM.hits(truth, 0 * logits).found.any()


def test_the_heat_of_two_classes_in_one_place_does_not_cancel():
    heatmaps = np.zeros((2, 4, 4), np.float32)
    heatmaps[:, 1, 2] = 5
    assert np.argwhere(PROBLEM.heat(heatmaps, 0)).tolist() == [[1, 2]]
