"""Datasets as labelling tools export them."""

import csv
import io
import json
from urllib.parse import quote

import pytest

from mocnn.api.errors import InputError
from tests.support.pictures import class_files, digits, encode, write_zip

CLASSES = ["cat", "dog"]
PETS = class_files(count=10)
SHOTS = {f"shot {n}.png": (path.partition("/")[0], content) for n, (path, content) in enumerate(PETS.items())}


def tasks(address):
    return [
        {"annotator": 1 + n % 3, "choice": label, "id": n + 1, "image": address(name), "lead_time": 2 + n / 7}
        for n, (name, (label, _)) in enumerate(SHOTS.items())
    ]


def label_studio(records, saved_as=str):
    writer = csv.DictWriter(text := io.StringIO(), records[0])
    writer.writeheader()
    writer.writerows(records)
    images = {f"images/{saved_as(name)}": content for name, (_, content) in SHOTS.items()}
    return images | {"project-3-at-2025-03-01.csv": text.getvalue().encode()}


ADDRESSES = {
    "media folder": (lambda name: f"/data/upload/3/d82c07cd-{name}", lambda name: f"d82c07cd-{name}"),
    "upload": (lambda name: f"/data/upload/3/d82c07cd-{name}", str),
    "local files": (lambda name: f"/data/local-files/?d={quote(f'images/{name}')}", str),
    "local files of another folder": (lambda name: f"http://studio:8080/data/local-files/?d=pets/{quote(name)}", str),
    "bucket": (lambda name: f"s3://photos/2025/{name}", str),
    "signed address": (lambda name: f"https://photos.example/images/{quote(name)}?signature=a/b", str),
}


@pytest.mark.parametrize(("address", "saved_as"), ADDRESSES.values(), ids=ADDRESSES)
def test_label_studio_names_images_by_their_addresses(prepare, address, saved_as):
    assert prepare(label_studio(tasks(address), saved_as)).digest == prepare(PETS).digest


def test_label_studios_short_json_is_a_table(prepare):
    images = {name: content for name, (_, content) in SHOTS.items()}
    export = json.dumps(tasks(lambda name: f"/data/upload/3/d82c07cd-{name}")).encode()
    assert prepare(images | {"project-3.json": export}).digest == prepare(PETS).digest


@pytest.mark.parametrize("settings", [{}, {"label_column": "choice"}])
@pytest.mark.parametrize("cell", ['{"choices": ["cat", "dog"]}', "['cat', 'dog']"])
def test_two_choices_in_a_cell_are_multi_label(prepare, cell, settings):
    first, *others = tasks(str)
    assert prepare(label_studio([first | {"choice": cell}, *others]), **settings).multi_label


def test_cvats_untagged_frames_are_offered_to_be_left_out(prepare, readings):
    files = class_files([*CLASSES, "no_label"], 10)
    _, (_, without) = readings(files)
    assert prepare(files, **without).digest == prepare(PETS).digest


def fiftyone(split, numbers, target, classes=CLASSES):
    """Each split numbers its images from 0."""
    images = {f"{split}/data/{n - numbers[0]:06}.png": encode(digits(n % 2)[n]) for n in numbers}
    labels = {f"{n - numbers[0]:06}": target(n) for n in numbers}
    return images | {f"{split}/labels.json": json.dumps({"classes": classes, "labels": labels}).encode()}


@pytest.mark.parametrize(
    ("target", "classes"),
    [
        (lambda n: n % 2, CLASSES),
        (lambda n: CLASSES[n % 2], None),
        (lambda n: {"label": n % 2, "confidence": 0.9}, CLASSES),
        (lambda n: [n % 2], CLASSES),
        (lambda n: float(n % 2), CLASSES),
    ],
    ids=["numbers", "names", "with confidences", "lists of one", "floats"],
)
def test_fiftyone_has_a_labels_file_in_each_split(prepare, target, classes):
    dataset = prepare(fiftyone("train", range(20), target, classes) | fiftyone("test", range(20, 26), target, classes))
    assert dataset.classes == CLASSES
    assert dataset.counts == {"train": [8, 8], "validation": [2, 2], "test": [3, 3]}


def test_fiftyones_unlabelled_images_are_left_out(prepare):
    dataset = prepare(fiftyone("pets", range(24), lambda n: n % 2 if n < 20 else None))
    assert dataset.images == 20
    assert dataset.notes[0].startswith("4 images have no label")


def test_fiftyones_boxes_are_told_to_be_for_detection(prepare):
    with pytest.raises(InputError, match="object detection"):
        prepare(fiftyone("pets", range(20), lambda _: [{"label": 0, "bounding_box": [0.1, 0.1, 0.5, 0.5]}] * 2))


def test_a_teachable_machine_project_has_its_classes_in_the_names(prepare, tmp_path):
    classes = ["Class 1", "Class 2"]
    files = {path.replace("/", "-!-"): content for path, content in class_files(classes, 10).items()}
    project = write_zip(tmp_path / "project.tm", files | {"manifest.json": b'{"type": "image"}'})
    assert prepare(project).classes == classes
