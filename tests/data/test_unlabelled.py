"""Images with no labels are used, unless they tell something of the held-out splits."""

import pytest
from PIL import ImageOps

from mocnn.api.errors import InputError
from tests.data.test_scenes import shot, shots
from tests.support.pictures import encode, photo, write_folder

LABELLED = {f"{number % 3}/{number}.png": encode(photo(number)) for number in range(90)}


@pytest.fixture
def with_more(prepare, tmp_path):
    return lambda labelled, more: prepare(labelled, unlabelled=str(write_folder(tmp_path / "more", more)))


def others(count, folder=""):
    return {f"{folder}{number}.png": encode(photo(1000 + len(folder) * 100 + number)) for number in range(count)}


def test_independent_photos_are_all_used(with_more):
    assert with_more(LABELLED, others(60)).unlabelled == 60


def test_they_change_the_digest_but_not_the_split(with_more, prepare, where):
    plain, extended = prepare(LABELLED), with_more(LABELLED, others(10))
    assert plain.digest != extended.digest
    assert where(plain) == where(extended)


def test_a_mirrored_copy_of_a_labelled_image_is_left_out(with_more):
    copies = {f"copy-{number}.jpg": encode(ImageOps.mirror(photo(number)), "JPEG", quality=95) for number in range(90)}
    assert with_more(LABELLED, others(10) | copies).unlabelled == 10


@pytest.mark.parametrize(("is_held_out", "shares"), [(True, (0, 0)), (False, (0.9, 1))])
def test_another_shot_of_a_scene_is_used_only_if_the_scene_is_trained_on(
    with_more, prepare, where, is_held_out, shares
):
    files, scene_of = shots()
    scenes = {scene_of(name) for name, split in where(prepare(files)).items() if (split != "train") == is_held_out}
    more = {f"{scene}.png": encode(shot(scene, 9)) for scene in scenes}
    assert shares[0] <= with_more(files, more).unlabelled / len(scenes) <= shares[1]


def test_a_test_folder_is_not_taken(with_more):
    assert with_more(LABELLED, others(10, "extra/") | others(20, "cars_test/")).unlabelled == 10


def test_an_unusable_file_can_be_excluded(prepare, tmp_path):
    more = write_folder(tmp_path / "more", others(10) | {"broken.png": b"cut"})
    assert prepare(LABELLED, unlabelled=str(more), exclude=["broken.png"]).unlabelled == 10


def test_a_source_with_no_images_is_refused(with_more):
    with pytest.raises(InputError, match="holds no images"):
        with_more(LABELLED, {"notes.txt": b"to do"})
