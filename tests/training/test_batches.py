import tracemalloc

import numpy as np
import pytest
import torch

from mocnn.datasets.held_out import stratified_rows
from mocnn.store import DirectoryStore, keys
from mocnn.tasks.prepare import Prepare
from mocnn_trainer.training.data import Images
from tests.support.tasks import context_for
from tests.support.world import DATASET

PIXELS = np.random.default_rng(0).integers(0, 256, (33, 16, 16, 3), np.uint8)


def epoch(device, augmentation="none", batch_size=11, **options):
    images = Images([PIXELS[:20], PIXELS[20:]], np.arange(33), torch.device(device))
    batches = list(images.shuffled(batch_size, augmentation, **{"seed": 0, "epoch": 0} | options))
    assert all(inputs.is_contiguous(memory_format=torch.channels_last) for inputs, _ in batches)
    inputs, labels = (torch.cat(part).cpu() for part in zip(*batches, strict=True))
    return (inputs * 255).round().byte().permute(0, 2, 3, 1).numpy(), labels.tolist()


def test_an_epoch_holds_each_image_once_in_an_order_of_its_own(device):
    pixels, labels = epoch(device)
    assert sorted(labels) == list(range(33)) != labels != epoch(device, epoch=1)[1]
    assert np.array_equal(pixels, PIXELS[labels])


@pytest.mark.parametrize(("batch_size", "images"), [(16, 32), (31, 33), (64, 33)])
def test_a_last_batch_of_one_is_left_out(device, batch_size, images):
    assert len(epoch(device, batch_size=batch_size)[1]) == images


@pytest.mark.parametrize(("augmentation", "flips"), [("crop", {1}), ("cropFlip", {1, -1})])
def test_augmentation_shifts_by_an_eighth_and_mirrors_only_if_asked(device, augmentation, flips):
    found = set()
    for pixels, label in zip(*epoch(device, augmentation), strict=True):
        padded = np.pad(PIXELS[label], ((2, 2), (2, 2), (0, 0)), "edge")
        views = {
            (y, x, way): padded[y : y + 16, x : x + 16][:, ::way] for y in range(5) for x in range(5) for way in (1, -1)
        }
        (match,) = [key for key, view in views.items() if np.array_equal(view, pixels)]
        found.add(match)
    assert {way for _, _, way in found} == flips
    assert {y for y, _, _ in found} == set(range(5))


def test_an_epoch_streams_from_disk_without_holding_the_dataset(tmp_path):
    store, pixels = DirectoryStore(tmp_path), np.zeros((2000, 64, 64, 3), np.uint8)
    for key, array in ((keys.images("big", "train"), pixels), (keys.labels("big", "train"), np.arange(2000))):
        np.save(tmp_path / "array.npy", array)
        store.write(key, (tmp_path / "array.npy").read_bytes())
    store.save(keys.dataset("big"), DATASET)
    context = context_for(Prepare(dataset={"source": "big"}), store)
    tracemalloc.start()  # it sees numpy's arrays, and not a mapped file
    try:
        images = Images.load("big", ["train"], context, torch.device("cpu"))
        served = sum(len(labels) for _, labels in images.shuffled(20, "none", seed=0, epoch=0))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert served == 2000
    assert peak < pixels.nbytes / 10


def test_alternating_flips_mirror_each_image_in_every_other_epoch(device):
    def mirrored(number):
        pixels, labels = epoch(device, "flip", epoch=number, alternate_flips=True)
        return {
            label for image, label in zip(pixels, labels, strict=True) if np.array_equal(image, PIXELS[label, :, ::-1])
        }

    assert 5 < len(mirrored(0)) < 28
    assert mirrored(0) == mirrored(2) == set(range(33)) - mirrored(1)


def test_erasing_greys_out_one_square_and_strength_spares_images(device):
    shifted, erased = (epoch(device, augmentation)[0] for augmentation in ("crop", "cropErase"))
    changed = (shifted != erased).any(axis=3)
    assert (erased[changed] == 128).all()
    assert changed.sum(axis=(1, 2)).min() == pytest.approx(20, abs=8)
    assert changed.sum(axis=(1, 2)).max() == 49
    pixels, labels = epoch(device, "cropErase", strength=0.25)
    assert 10 < (pixels == PIXELS[labels]).all(axis=(1, 2, 3)).sum() < 28


@pytest.mark.parametrize("seed", range(5))
def test_a_picks_held_out_images_share_no_scene_with_those_it_trains_on(seed):
    scenes = np.random.default_rng(seed).integers(0, 120, 600)
    smaller, larger = (stratified_rows(scenes % 80, share, seed, scenes) for share in (0.5, 0.75))
    assert set(scenes[smaller]).isdisjoint(np.delete(scenes, smaller))
    assert set(smaller) <= set(larger)
    assert 200 < len(smaller) < 350
