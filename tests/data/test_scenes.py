"""Shots of one thing on one occasion stay on one side, and independent photos are left alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageEnhance

from mocnn.datasets.related.graph import components
from mocnn.datasets.related.scenes import find_scenes
from mocnn.scores import interval
from tests.support.pictures import ONE_SIDE_EACH, class_files, encode, photo, sides, write_folder


def shot(scene, number):
    """The camera moves a little between shots, and the light changes."""
    rng = np.random.default_rng([scene, number])
    left, top = rng.integers(0, 12, 2)
    view = photo(scene, (96, 80)).rotate(rng.uniform(-4, 4)).crop((left + 4, top + 4, left + 80, top + 64))
    return ImageEnhance.Brightness(view).enhance(rng.uniform(0.92, 1.08))


def shots(prefix="", scenes=range(30), count=6):
    """Each file has a name that says nothing. Returns them, and the scene of each name."""
    order = np.random.default_rng(0).permutation(len(scenes) * count).reshape(-1, count)
    paths = {
        f"{prefix}{'abc'[scene % 3]}/augmented_image_{order[place, number]}.png": (scene, number)
        for place, scene in enumerate(scenes)
        for number in range(count)
    }
    return {path: encode(shot(*each)) for path, each in paths.items()}, lambda path: paths[path][0]


def test_a_scene_stays_on_one_side(prepare, where):
    files, scene_of = shots()
    assert sides(where(prepare(files)), scene_of) == ONE_SIDE_EACH


def test_scenes_are_counted(prepare):
    dataset = prepare(shots()[0])
    assert 24 <= sum(dataset.scenes.values()) <= 30
    assert f"180 images, in {sum(dataset.scenes.values())} scenes," in dataset.describe()[1]


def test_the_users_own_splits_keep_every_image_of_a_scene_that_crosses_them(prepare):
    files = shots("train/")[0] | {f"test/{'abc'[scene % 3]}/{scene}.png": encode(shot(scene, 9)) for scene in range(9)}
    dataset = prepare(files)
    assert dataset.images == 189
    assert dataset.counts["test"] == [3, 3, 3]


def test_independent_photos_are_scenes_of_their_own(prepare):
    assert sum(prepare({f"{n % 3}/{n}.png": encode(photo(n)) for n in range(150)}).scenes.values()) == 150


def test_classes_that_are_easy_to_tell_apart_are_not_taken_for_scenes(prepare):
    dataset = prepare(class_files("abcdef", count=170))
    assert sum(dataset.scenes.values()) > dataset.images / 2


def test_a_fixed_cameras_classes_keep_most_of_their_images_for_training(prepare):
    rng, files = np.random.default_rng(0), {}
    for place, label in enumerate(["aligned", "shifted"]):
        for n in range(100):
            pixels = np.asarray(photo(0, (64, 64))) * 0.5 + rng.normal(10, 2, (64, 64, 3))
            pixels[:16, place * 8 :][:, :16] += 100
            files[f"{label}/{n}.png"] = encode(Image.fromarray(pixels.astype(np.uint8)))
    assert min(prepare(files).counts["train"]) >= 60


def test_shots_of_one_moment_are_a_scene_though_they_look_less_alike(prepare):
    def pairs(seconds_apart):
        files = {}
        for scene in range(60):
            for number in range(2):
                exif = Image.Exif()
                time = f"2026:05:{1 + scene // 20:02} {scene % 20:02}:00:{number * seconds_apart:02}"
                exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = time
                image = Image.blend(photo(scene), photo([scene, number]), 0.45)
                files[f"{scene % 12}/{scene}-{number}.jpg"] = encode(image, "JPEG", exif=exif)
        return files

    assert sum(prepare(pairs(2)).scenes.values()) < 100
    assert sum(prepare(pairs(50)).scenes.values()) == 120


@given(st.lists(st.integers(1, 500), min_size=2, max_size=3), st.integers(0, 1000))
def test_no_scene_spans_classes_and_no_class_is_one_scene(sizes, seed):
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    looks = rng.normal(size=(8, 6))[rng.integers(0, 8, len(labels))] + rng.normal(0, 0.01, (len(labels), 6))
    scenes = components(len(labels), find_scenes(looks.astype(np.float16), labels, np.full(len(labels), np.nan)))
    counts = [len(set(scenes[labels == label])) for label in range(len(sizes))]
    assert sum(counts) == len(set(scenes))
    assert all(count >= min(size, 4) for count, size in zip(counts, sizes, strict=True))


def test_an_interval_counts_scenes():
    truth, answers = np.zeros(20, int), np.arange(20) // 16
    repeated = interval(truth.repeat(5), answers.repeat(5), "accuracy", np.arange(20).repeat(5))
    assert repeated == pytest.approx(interval(truth, answers, "accuracy"))


def test_test_images_stay_there_when_more_shots_redraw_the_scenes(prepare, where, tmp_path):
    files, _ = shots(scenes=range(60))
    earlier = dict(list(files.items())[::2])
    before = where(prepare(write_folder(tmp_path / "photos", earlier)))
    after = where(prepare(write_folder(tmp_path / "photos", files)))
    assert {after[name] for name, split in before.items() if split == "test"} == {"test"}


def test_preparing_the_same_photos_again_gives_the_same_dataset(prepare, tmp_path):
    source = write_folder(tmp_path / "photos", shots(scenes=range(60))[0])
    assert prepare(source).digest == prepare(source).digest


def test_photos_that_are_restored_get_their_first_split_again(prepare, tmp_path):
    files, _ = shots(scenes=range(60))
    earlier = dict(list(files.items())[::2])
    first = prepare(source := write_folder(tmp_path / "photos", earlier))
    prepare(write_folder(source, files))
    for name in files.keys() - earlier.keys():
        (source / name).unlink()
    assert prepare(source).digest == first.digest
