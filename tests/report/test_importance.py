import numpy as np
import pytest

from mocnn.report.importance import importance, variable_effects


def test_importance_finds_what_the_reward_depends_on():
    matters, idle = np.random.default_rng(0).random((2, 60)).tolist()
    shares = importance({"matters": matters, "idle": idle, "fixed": [1] * 60}, [(each - 0.5) ** 2 for each in matters])
    assert shares == pytest.approx({"matters": 1, "idle": 0}, abs=0.05)


def by_name(names, points):
    return dict(zip(names, zip(*points, strict=True), strict=True))


def test_a_number_is_best_at_the_end_that_scores_higher():
    points = [(layers, 5, dropout) for layers in range(5) for dropout in (0, 10, 20)]
    scores = [0.5 + 0.05 * layers - 0.001 * dropout for layers, _, dropout in points]
    effects, explained = variable_effects(by_name(["layers", "fixed", "dropout"], points), scores)
    assert effects == {"layers": (0, 4, pytest.approx(0.2)), "dropout": (20, 0, pytest.approx(0.02))}
    assert explained == pytest.approx(1)


def test_named_choices_have_no_order_and_the_largest_effect_comes_first():
    gain = {"relu": 0.0, "gelu": 0.1, "silu": 0.02}
    points = [(width, name) for name in gain for width in (64, 8, 16, 32)]
    scores = [gain[name] + width / 1000 for width, name in points]
    effects, _ = variable_effects(by_name(["width", "activation"], points), scores)
    assert list(effects.values()) == [("relu", "gelu", pytest.approx(0.1)), (8, 64, pytest.approx(0.056))]


def test_noise_explains_nothing():
    for seed in range(5):
        *settings, noise = np.random.default_rng(seed).random((9, 20)).tolist()
        assert variable_effects(dict(enumerate(settings)), noise) is None
        assert importance(dict(enumerate(settings)), noise) == {}
