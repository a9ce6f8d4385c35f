import numpy as np
import pytest

from mocnn.report.importance import importance, variable_effects


def test_importance_finds_what_the_reward_depends_on():
    matters, idle = np.random.default_rng(0).random((2, 60)).tolist()
    shares = importance({"matters": matters, "idle": idle, "fixed": [1] * 60}, [(each - 0.5) ** 2 for each in matters])
    assert shares == pytest.approx({"matters": 1, "idle": 0}, abs=0.05)


def test_variable_effects_recover_a_known_plane():
    points = [(a, 5, b) for a in range(5) for b in (0, 10, 20)]
    effects, explained = variable_effects(points, [0.5 + 0.05 * a - 0.001 * b for a, _, b in points])
    assert effects == pytest.approx({0: 0.2, 2: -0.02})
    assert explained == pytest.approx(1)


def test_named_choices_have_no_order():
    gain = {"relu": 0.0, "gelu": 0.1, "silu": 0.02}
    points = [(name, width) for name in gain for width in (64, 8, 16, 32)]
    effects, _ = variable_effects(points, [gain[name] + width / 1000 for name, width in points])
    assert effects == pytest.approx({0: 0.1, 1: 0.056})


def test_noise_explains_nothing():
    for seed in range(5):
        *settings, noise = np.random.default_rng(seed).random((9, 20)).tolist()
        assert variable_effects(list(zip(*settings, strict=True)), noise) is None
        assert importance(dict(enumerate(settings)), noise) == {}
