import numpy as np
import torch

from mocnn.api.training import FinalTraining, default_epochs
from mocnn.store import keys
from mocnn_trainer.recipes import final_images
from tests.support.tasks import context_for
from tests.training.test_training import task_for


def test_the_length_follows_the_datasets_size_within_max_epochs():
    assert [default_epochs(images) for images in (2, 1250, 5000, 10**6)] == [300, 20, 10, 8]
    assert (default_epochs(1250, 2), default_epochs(1250, 2, final=True)) == (2, 6)


def test_a_final_model_trains_on_all_but_a_stratified_slice_of_validation(digits):
    store, dataset = digits
    task = task_for(dataset, FinalTraining(recipe="fast"))
    images, held_out = final_images(task, dataset, context_for(task, store))
    training, validation = (
        np.load(store.root / keys.images(dataset.digest, split)) for split in ("train", "validation")
    )
    served = torch.cat([inputs for inputs, _ in images.in_order(100)]).mul(255).round().permute(0, 2, 3, 1)
    assert np.array_equal(served, np.concatenate([training, np.delete(validation, held_out, axis=0)]))
    held_labels = np.load(store.root / keys.labels(dataset.digest, "validation"))[held_out]
    assert np.bincount(held_labels).tolist() == [count // 2 for count in dataset.counts["validation"]]
    assert (images.labels.bincount().numpy() + np.bincount(held_labels)).tolist() == np.add(
        dataset.counts["train"], dataset.counts["validation"]
    ).tolist()
