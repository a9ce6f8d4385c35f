"""The maths of "none of these", on made-up features."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from mocnn.scores.strangeness import Usual, threshold
from mocnn_trainer.exporters.known import Judge
from mocnn_trainer.exporters.reader import Reading

WIDTH = 96


class World:
    """Four classes of features, which vary mostly along eight directions."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.centres, self.axes = self.rng.normal(5, 2, (4, WIDTH)), self.rng.normal(size=(8, WIDTH))

    def draw(self, count):
        labels = np.arange(count) % 4
        spread = self.rng.normal(size=(count, 8)) @ self.axes + self.rng.normal(0, 0.3, (count, WIDTH))
        return (self.centres[labels] + spread).astype(np.float32), labels

    def reading(self, count, shift=0.0, blank=0):
        return Reading(None, None, self.draw(count)[0] + np.float32(shift), np.arange(count) < blank)

    def judge(self, fitted=600, unknown=None, blank=0):
        return Judge(*self.draw(fitted), self.reading(200, blank=blank), unknown)


@pytest.mark.parametrize("count", [19, 30, 60, 300])
def test_at_least_95_in_100_new_images_pass_however_few_set_the_threshold(count):
    rng = np.random.default_rng(count)
    passed = np.mean([threshold(rng.random(count)) for _ in range(4000)])  # a uniform value is its own quantile
    assert 0.948 <= passed <= 0.95 + 1 / (count + 1)


@pytest.mark.parametrize("seed", range(3))
def test_the_graph_computes_the_distance_that_was_fitted(seed):
    world = World(seed)
    features, labels = world.draw(600)
    usual, new = Usual.of(features, labels), world.reading(50)
    standard = (new.features - usual.mean) / usual.scale
    whitened = standard - (standard @ usual.directions.T * usual.shortening) @ usual.directions
    distances = cdist(whitened, usual.centres, "sqeuclidean").min(axis=1) ** 2 / (1 + np.square(whitened).sum(axis=1))
    found = Judge(features, labels, new, None).strangeness(new)
    assert found == pytest.approx(distances / threshold(distances), rel=1e-2)


@pytest.mark.parametrize("seed", range(3))
def test_a_step_off_the_usual_directions_is_stranger_than_one_as_long_along_them(seed):
    world = World(seed)
    judge, along, off = world.judge(), world.axes[0], world.rng.permutation(world.axes[0])
    assert np.mean(judge.strangeness(world.reading(200, along)) <= 1) > 0.8
    assert np.mean(judge.strangeness(world.reading(200, off)) <= 1) == 0


@pytest.mark.parametrize("seed", range(3))
def test_examples_of_other_things_help_to_refuse_their_like(seed):
    world = World(seed)
    shift = 3 * world.axes[0]
    own, others = world.reading(300), world.reading(300, shift)

    def auroc(judge):
        return roc_auc_score(np.arange(600) >= 300, np.r_[judge.strangeness(own), judge.strangeness(others)])

    assert auroc(world.judge(unknown=world.reading(50, shift))) > auroc(world.judge()) + 0.1


def test_the_only_image_of_a_class_leaves_no_centre_of_its_own():
    features, labels = World(0).draw(200)
    labels[0] = 4
    centres = Usual.of(features, labels).centres
    assert sorted(centres.any(axis=1)) == [False, True, True, True, True]


@pytest.mark.parametrize("fitted", [1, 2, 6])
def test_a_handful_of_images_still_gives_a_judge(fitted):
    world = World(0)
    assert np.mean(world.judge(fitted).strangeness(world.reading(400)) <= 1) > 0.9


@pytest.mark.parametrize(("own_blanks", "is_refused"), [(0, True), (1, True), (40, False)])
def test_blank_frames_are_refused_unless_they_are_usual(own_blanks, is_refused):
    world = World(0)
    strangeness = world.judge(blank=own_blanks).strangeness(world.reading(50, blank=50))
    assert (np.median(strangeness) > 1) == is_refused


def test_images_stay_known_if_many_have_a_rare_set_of_labels():
    world = World(0)
    features, classes = world.draw(600)
    labels = np.eye(4, 12, dtype=np.uint8)[classes]
    labels[classes == 0, 4:] = world.rng.integers(0, 2, (150, 8))
    judge = Judge(features, labels, world.reading(200), None)
    assert np.mean(judge.strangeness(world.reading(200)) <= 1) > 0.85
