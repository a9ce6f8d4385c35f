import nibabel
import numpy as np
import pytest

from mocnn.api.errors import InputError
from tests.support.federation import simulate
from tests.support.volumes import write_cases

RGB = [(channel, "u1") for channel in "RGB"]


def federate(*roots):
    sites = [{"name": f"s{number}", "dataset": {"source": str(root)}} for number, root in enumerate(roots)]
    return simulate(sites=sites, model={"family": "unet"}, tuning={"agent": "none"}, local={"epochs": 4})


def test_sites_with_different_scanners_learn_one_segmentation(tmp_path):
    north, south = (
        write_cases(tmp_path / "north"),
        write_cases(tmp_path / "south", seed=1, spacing=2, gain=9000, suffix=".nii"),
    )
    with federate(north, south, write_cases(tmp_path / "west", count=3, seed=2)) as server:
        assert server.terms.plain() == {"classes": ["0", "255"], "shape": [1, 32, 32, 32], "spacing": [1, 1, 1]}
        for _ in range(3):
            server.play_round()
        assert min(each.score for each in server.test()) > 0.8


def test_a_volume_stored_mirrored_scores_as_the_plain_one(tmp_path):
    with federate(write_cases(tmp_path / "plain"), write_cases(tmp_path / "mirrored", flip=True)) as server:
        assert server.record.scores["s0"] == server.record.scores["s1"]


def save(path, values, affine=None):
    nibabel.save(nibabel.Nifti1Image(values.astype(np.float32), np.eye(4) if affine is None else affine), path)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda label: label.unlink(), "imagesTr/case1.*no partner"),
        (lambda label: label.write_bytes(label.read_bytes()[:300]), "case1.nii.gz is not a usable NIfTI"),
        (lambda label: label.write_bytes(b"text"), "case1.nii.gz is not a usable NIfTI"),
        (lambda label: save(label, np.zeros((32, 32, 32, 2, 2))), "5 dimensions"),
        (lambda label: nibabel.save(nibabel.Nifti1Image(np.zeros((4, 4, 4), RGB), np.eye(4)), label), "not a usable"),
        (lambda label: save(label, np.zeros((8, 8, 8))), "has the shape"),
        (lambda label: save(label, np.full((32, 32, 32), 0.5)), "whole numbers"),
        (lambda label: save(label, np.zeros((32, 32, 32)), np.diag([2, 2, 2, 1])), "different places"),
        (lambda label: label.parent.with_name("imagesTr").rename(label.parent.with_name("images")), "imagesTr/"),
    ],
)
def test_bad_volumes_are_named(tmp_path, spoil, words):
    spoil(write_cases(tmp_path) / "labelsTr/case1.nii.gz")
    with pytest.raises(InputError, match=words), federate(tmp_path):
        pass
