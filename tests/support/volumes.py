"""NIfTI volumes in the Decathlon's layout."""

import nibabel
import numpy as np


def write_cases(root, count=4, seed=0, spacing=1.0, flip=False, gain=1, suffix=".nii.gz"):
    """A bright ball, labelled 255, in noise."""
    for folder in ("imagesTr", "labelsTr"):
        (root / folder).mkdir(parents=True)
        (root / folder / f"._case0{suffix}").write_bytes(b"\0")
    side = round(32 / spacing)
    for case in range(count):
        rng = np.random.default_rng([seed, case])
        ball = np.linalg.norm(np.indices([side] * 3).T * spacing - rng.uniform(10, 22, 3), axis=-1) < 8
        voxels = gain * (ball + rng.normal(0, 0.2, ball.shape)).astype(np.float32)
        for folder, values in (("imagesTr", voxels), ("labelsTr", 255 * ball.astype(np.float32))):
            image = nibabel.Nifti1Image(values, np.diag([spacing] * 3 + [1]))
            nibabel.save(image.slicer[::-1] if flip else image, root / folder / f"case{case}{suffix}")
    return root


def write_scan(root, name, *, seed=0, label=1, unit="mm", step=1.0, channel=""):
    """A small scan with a bright cube, or without one if the label is 0."""
    cube = np.zeros((16, 16, 16), np.float32)
    cube[4:10, 5:11, 6:12] = bool(label)
    voxels = cube + np.random.default_rng(seed).normal(0, 0.05, cube.shape).astype(np.float32)
    for path, values in ((f"imagesTr/{name}{channel}", voxels), (f"labelsTr/{name}", label * cube)):
        image = nibabel.Nifti1Image(values, np.diag([step] * 3 + [1]))
        image.header.set_xyzt_units(unit)
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        nibabel.save(image, root / f"{path}.nii.gz")
    return root
