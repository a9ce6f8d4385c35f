from pkgutil import resolve_name

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images

from mocnn.problems.base import Hits
from mocnn.store import DirectoryStore
from mocnn.tasks.augmentation import TryAugmentations
from mocnn_trainer.tasks.augmentation import try_augmentations
from mocnn_trainer.training.label_keeping import keeps_labels
from tests.support.specs import blocks
from tests.support.tasks import context_for, prepare_source
from tests.support.world import World


def write_classes(folder, classes):
    for name, images in classes.items():
        (folder / name).mkdir(parents=True)
        for number, pixels in enumerate(images):
            Image.fromarray(pixels).save(folder / name / f"{number}.png")
    return folder


def trial(store, dataset, **settings):
    task = TryAugmentations(dataset_digest=dataset.digest, **settings)
    return try_augmentations(task, context_for(task, store))


def test_digits_are_never_mirrored(digits):
    choice = trial(*digits)
    assert choice.augmentation in ("none", "crop")
    assert choice.accuracies["none"] > 0.95 > 0.5 > choice.accuracies["mirrored"]


def test_a_trial_with_no_time_to_learn_chooses_nothing(digits):
    assert trial(*digits, seconds=1e-6).augmentation == "none"


def test_patches_of_photographs_are_mirrored(tmp_path):
    rng, store = np.random.default_rng(0), DirectoryStore(tmp_path / "store")
    patches = {
        name: [photo[y : y + 80 : 2, x : x + 80 : 2] for y, x in rng.integers(0, 340, (60, 2))]
        for name, photo in zip(("temple", "flower"), load_sample_images().images, strict=True)
    }
    assert "flip" in trial(store, prepare_source(write_classes(tmp_path / "in", patches), store)).augmentation.lower()


def test_one_pair_of_mirror_image_classes_among_many_forbids_flips():
    plain = Hits(np.repeat(np.arange(40), 25), np.ones(1000, bool), chance=1 / 40)
    assert keeps_labels(plain, plain._replace(found=np.random.default_rng(0).random(1000) < 0.95), allowed_loss=0.2)
    assert not keeps_labels(plain, plain._replace(found=plain.classes >= 2), allowed_loss=0.2)


class RealTraining(World):
    """The engine's world, in which each task is really done."""

    def complete(self, name):
        attempt = self.tasks[name]
        context = context_for(attempt.task, self.store)
        context.attempt = attempt
        self.store.save(attempt.result_key, resolve_name(attempt.task.entry_point)(attempt.task, context))
        self.end(name)


@pytest.mark.parametrize(
    ("training", "final"),
    [
        ({"recipe": None, "maxEpochs": 300}, {}),
        ({"recipe": None, "maxEpochs": 20, "batchSize": 16, "learningRate": 0.01}, {"epochs": 20, "batchSize": 16}),
    ],
    ids=["defaults", "paper, implied by a learning rate"],
)
def test_classes_that_differ_by_position_are_learnt_by_candidate_and_model_alike(tmp_path, training, final):
    squares = {}
    for name, left in (("left", 1), ("right", 2)):
        squares[name] = np.random.default_rng(left).integers(0, 20, (100, 8, 8), np.uint8)
        squares[name][:, 2:6, left : left + 3] += 200
    world = RealTraining(
        store=DirectoryStore(tmp_path / "store"),
        space={"blocks": blocks(layers=(1, 1), growth=(12, 12))},
        search={"population": 1, "generations": 1},
        training=training,
        finalTraining=final,
        models=[{"name": "m"}],
    )
    world.spec.dataset.source = str(write_classes(tmp_path / "in", squares))
    status = world.finish()
    assert status.best_accuracy > 0.95
    assert status.models[0].test_accuracy > 0.95
