"""What a retraining may hold out, given the images that an earlier search trained on."""

import random
import shutil

import numpy as np
import pytest
from PIL import Image

from mocnn.api.errors import InputError
from mocnn.datasets.collection import Collection, Sample
from mocnn.datasets.held_out import stratified_rows
from mocnn.datasets.listing import read_listing
from mocnn.datasets.related.relate import Relations
from mocnn.datasets.resplit import resplit
from mocnn.documents.origin import Ancestor
from mocnn.store import DirectoryStore, keys
from tests.support.tasks import prepare_source


def add(folder, count, first=0):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(first, first + count):
        rng = np.random.default_rng([number, *folder.name.encode(), *folder.parent.name.encode()])
        photo = Image.fromarray(rng.integers(0, 256, (5, 5, 3), np.uint8)).resize((48, 40), Image.Resampling.BICUBIC)
        photo.save(folder / f"{number:03}.png")


class Months:
    """Prepares one folder again and again, each time as a retraining of the last."""

    def __init__(self, root):
        self.photos, self.store, self.dataset = root / "photos", DirectoryStore(root / "store"), None
        self.trained_on = set()

    def prepare(self, *, was_named=False, **settings):
        earlier = {"name": "photos", "dataset": self.dataset, "held_out": 0.5, "seed": 3, "was_named": was_named}
        ancestors = [Ancestor(**earlier)] if self.dataset else []
        self.trained_on |= self._trained() if self.dataset else set()
        self.dataset = prepare_source(self.photos, self.store, fit="stretch", ancestors=ancestors, **settings)
        return self.dataset

    def files(self, *splits):
        return [each.file for each in read_listing(self.store, self.dataset) if each.split in splits]

    def _trained(self):
        labels, identities = (
            np.load(self.store.root / key(self.dataset.digest, "validation")) for key in (keys.labels, keys.identities)
        )
        held_out = stratified_rows(labels, 0.5, 3, identities["unit"])
        return {*self.files("train"), *np.delete(self.files("validation"), held_out)}

    @property
    def held_out(self):
        return set(self.files("validation", "test"))


@pytest.fixture
def months(tmp_path):
    months = Months(tmp_path)
    for name in ("cat", "dog"):
        add(months.photos / name, 80)
    months.prepare()
    return months


@pytest.mark.parametrize("seed", range(4))
def test_nothing_that_any_ancestor_trained_on_is_ever_held_out(months, tmp_path, seed):
    rng, away = random.Random(seed), []
    for month in range(1, 5):
        for file in away:
            file[0].write_bytes(file[1])
        away = [(each, each.read_bytes()) for each in rng.sample(sorted(months.photos.glob("*/*")), 15)]
        for file, _ in away:
            file.unlink()
        add(months.photos / rng.choice(["cat", "dog", "fox"]), rng.randrange(20, 60), first=100 * month)
        months.prepare()
        assert months.files("validation")
        assert not months.held_out & months.trained_on


def test_the_test_images_stay_so_that_two_models_can_be_compared(months):
    tested = set(months.files("test"))
    add(months.photos / "cat", 40, first=100)
    months.prepare()
    assert tested < set(months.files("test"))


def test_a_dataset_of_groups_keeps_validation_images_when_only_a_file_is_removed(tmp_path):
    months = Months(tmp_path)
    for name in ("cat", "dog"):
        for number in range(15):
            add(months.photos / name / f"{name}-{number}", 8)
    months.prepare()
    (months.photos / months.files("train")[0]).unlink()
    months.prepare()
    assert months.files("validation")
    assert not months.held_out & months.trained_on


@pytest.mark.parametrize("seed", range(8))
def test_something_is_held_out_though_each_class_is_one_group(seed):
    labels = np.repeat([0, 1], 120)
    assert len(stratified_rows(labels, 0.5, seed, units=labels))


def test_most_new_images_are_trained_on(months):
    add(months.photos / "cat", 60, first=100)
    months.prepare()
    assert 30 < sum(file >= "cat/100" for file in months.files("train") if file.startswith("cat")) < 60


def test_a_new_class_is_in_every_split(months):
    add(months.photos / "ant", 12)
    assert all(counts[0] for counts in months.prepare().counts.values())


def test_it_says_what_changed(months):
    add(months.photos / "fox", 20)
    (months.photos / "dog/000.png").unlink()
    (months.photos / "dog/001.png").rename(months.photos / "cat/was-a-dog.png")
    assert months.prepare().notes[0].endswith("159 kept, 20 added, 1 removed, 1 relabelled. New classes: fox.")


def test_images_that_were_resized_and_renamed_are_known_again(months):
    held_out = months.held_out
    for file in list(months.photos.glob("*/*")):
        Image.open(file).resize((36, 30), Image.Resampling.LANCZOS).save(file.with_suffix(".jpg"), quality=92)
        file.unlink()
    months.prepare()
    assert {file.replace(".jpg", ".png") for file in months.held_out} == held_out - months.trained_on


def test_images_that_were_cropped_in_place_are_known_again(months):
    for file in months.photos.glob("*/*"):
        Image.open(file).crop((10, 0, 48, 30)).save(file)
    months.prepare()
    assert not months.held_out & months.trained_on


@pytest.mark.parametrize("change", [shutil.move, lambda old, new: Image.open(old).resize((40, 33)).save(new)])
def test_a_training_image_that_the_user_moves_or_copies_to_test_is_not_tested_on(tmp_path, change):
    months = Months(tmp_path)
    for name in ("cat", "dog"):
        add(months.photos / "train" / name, 60)
        add(months.photos / "test" / name, 10)
    months.prepare()
    change(months.photos / months.files("train")[0], months.photos / "test/cat/learnt.png")
    add(months.photos / "train/dog", 5, first=100)
    months.prepare()
    assert "test/cat/learnt.png" not in months.files("test")


def test_an_image_that_was_learnt_without_its_label_is_not_held_out_once_it_has_one(tmp_path):
    months = Months(tmp_path)
    for name in ("cat", "dog"):
        add(months.photos / name, 60)
    add(tmp_path / "more", 60, first=100)
    months.prepare(unlabelled=str(tmp_path / "more"))
    shutil.copytree(tmp_path / "more", months.photos / "cat", dirs_exist_ok=True)
    months.prepare()
    assert not [file for file in months.held_out if file.startswith("cat/1")]


def test_unchanged_images_give_the_same_dataset(months):
    first = months.dataset
    assert months.prepare().digest == first.digest
    assert months.dataset.changes is None


def test_a_search_that_was_named_is_started_from_though_nothing_changed(months):
    assert months.prepare(was_named=True).changes.kept == 160


def test_it_is_refused_if_every_test_image_was_trained_on(months):
    for file in months.files("train")[:10]:
        (months.photos.parent / "new/test" / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(months.photos / file, months.photos.parent / "new/test" / file)
    shutil.move(months.photos, months.photos.parent / "new/train")
    months.photos = months.photos.parent / "new"
    with pytest.raises(InputError, match="No test image is left"):
        months.prepare(was_named=True)


def resplit_of(earlier, groups, units):
    """Returns the splits of these images. Three unrelated ones keep every split filled."""
    earlier, groups, units = [*earlier, "train", "validation", "test"], [*groups, 7, 8, 9], [*units, 7, 8, 9]
    collection = Collection([Sample(f"{row}.png", "cat") for row in range(len(earlier))], bytes)
    hashes, relations = [bytes([row]) for row in range(len(earlier))], Relations({}, *np.array([units, groups, units]))
    splits = resplit(collection, hashes, {"test": 0.1, "validation": 0.2}, relations, earlier)
    return [splits[row] for row in range(len(earlier) - 3)]


def test_a_new_copy_of_a_test_image_does_not_train_though_their_scene_now_holds_a_training_image():
    assert resplit_of(["train", "test", None], groups=[0, 1, 1], units=[0, 0, 0]) == ["train", "test", "test"]


def test_a_validation_image_that_joins_a_test_images_group_is_held_out_with_it():
    assert resplit_of(["validation", "test"], groups=[0, 0], units=[0, 0]) == ["test", "test"]
