"""Examples of other things are stored beside a dataset, and change nothing that trains."""

import numpy as np
import pytest

from mocnn.api.errors import InputError
from tests.data.test_unlabelled import LABELLED, others
from tests.support.pictures import write_folder


@pytest.fixture
def with_others(prepare, tmp_path):
    return lambda files, **settings: prepare(
        LABELLED, unknown=str(write_folder(tmp_path / "others", files)), **settings
    )


def test_they_are_stored_at_the_datasets_size(with_others, store):
    file = with_others(others(7) | others(5, "deeper/"), image_size=24).unknown
    assert np.load(store.root / file.key).shape == (12, 24, 24, 3)


def test_they_leave_the_digest_as_it_is(with_others, prepare):
    assert with_others(others(7)).digest == prepare(LABELLED).digest


def test_an_unusable_one_is_named_in_the_notes(with_others):
    notes = with_others(others(120) | {"broken.png": b"cut"}).notes
    assert any("dataset.unknown are unusable: broken.png" in note for note in notes)


def test_a_source_with_no_images_is_refused(with_others):
    with pytest.raises(InputError, match=r"dataset\.unknown: .* holds no images"):
        with_others({"notes.txt": b"to do"})
