"""How the labels of a multi-label dataset are shared out between its splits."""

import numpy as np
import pytest

from mocnn.datasets.collection import Sample
from mocnn.datasets.held_out import stratified_rows
from mocnn.datasets.related.graph import sharing
from mocnn.datasets.split import assign_splits

FRACTIONS = {"test": 0.1, "validation": 0.2}
SHARES = np.array([0.6, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01])
pytestmark = pytest.mark.parametrize("seed", range(5))


def tagged(seed, count=2000):
    rng = np.random.default_rng(seed)
    return (rng.random((count, len(SHARES))) < SHARES).astype(np.uint8), [rng.bytes(32) for _ in range(count)]


def split(marks, hashes, related=(), tested=()):
    samples = [
        Sample(each.hex(), "").with_labels(map(str, np.flatnonzero(row)))
        for row, each in zip(marks, hashes, strict=True)
    ]
    return np.array(assign_splits(samples, hashes, FRACTIONS, related, tested=tested, multi_label=True))


def test_each_label_has_its_share_of_each_split_to_within_an_image(seed):
    marks, hashes = tagged(seed)
    splits = split(marks, hashes)
    for name, among in (("test", splits != ""), ("validation", splits != "test")):
        assert marks[splits == name].sum(axis=0) == pytest.approx(FRACTIONS[name] * marks[among].sum(axis=0), abs=1)


def test_images_with_no_label_have_their_share_too(seed):
    marks, hashes = tagged(seed)
    assert np.mean(split(marks, hashes)[~marks.any(axis=1)] == "test") == pytest.approx(0.1, abs=0.005)


def test_groups_stay_whole_and_every_label_reaches_every_split(seed):
    marks, hashes = tagged(seed)
    groups = np.random.default_rng(seed).integers(1, 300, len(marks)).tolist()
    splits = split(marks, hashes, sharing(groups))
    assert len({*zip(groups, splits, strict=True)}) == len({*groups})
    assert all(marks[splits == name].any(axis=0).all() for name in ("train", *FRACTIONS))


def test_the_order_of_the_rows_has_no_say(seed):
    marks, hashes = tagged(seed)
    assert (split(marks[::-1], hashes[::-1])[::-1] == split(marks, hashes)).all()


def test_test_images_stay_when_photos_are_added(seed):
    marks, hashes = tagged(seed)
    rows = np.flatnonzero(split(marks[:1500], hashes[:1500]) == "test")
    assert {*split(marks, hashes, tested={hashes[row] for row in rows})[rows]} == {"test"}


def test_a_larger_held_out_share_holds_a_smaller_in_whole_scenes(seed):
    marks, _ = tagged(seed)
    scenes = np.random.default_rng(seed).integers(0, 700, len(marks))
    smaller, larger = (stratified_rows(marks, share, seed, scenes) for share in (0.25, 0.5))
    assert {*smaller} < {*larger}
    assert {*scenes[larger]}.isdisjoint(np.delete(scenes, larger))


def test_a_held_out_share_has_that_share_of_each_label(seed):
    marks, _ = tagged(seed)
    assert marks[stratified_rows(marks, 0.5, seed)].sum(axis=0) / marks.sum(axis=0) == pytest.approx(0.5, abs=0.06)
