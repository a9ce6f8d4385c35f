"""Whatever lies around in a known layout, it is read right, or refused with settings that work."""

import json
import re
from typing import NamedTuple

import yaml
from hypothesis import event, given, settings
from hypothesis import strategies as st

from mocnn.api.dataset import DatasetSpec
from mocnn.api.errors import InputError
from mocnn.datasets.classes import list_classes
from mocnn.datasets.layouts.layout import collect
from mocnn.datasets.sources.files import Files, SourceEntry


class Photo(NamedTuple):
    id: int
    label: str
    split: str
    folder: str
    """The name of its split's folder or table."""


def table(header, rows):
    return "\n".join([header, *rows]).encode()


def by_folder(photos):
    return {folder: [each for each in photos if each.folder == folder] for folder in {each.folder for each in photos}}


def class_folders(photos):
    return {f"{each.folder}/{each.label}/{each.id}.jpg": each for each in photos}, {}


def split_folders_in_classes(photos):
    return {f"{each.label}/{each.folder}/{each.id}.jpg": each for each in photos}, {}


def one_table(photos):
    rows = (f"images/{each.folder}_{each.id}.jpg,{each.label},{each.folder}" for each in photos)
    return {f"images/{each.folder}_{each.id}.jpg": each for each in photos}, {
        "pets.csv": table("file,label,split", rows)
    }


def table_for_each_split(photos):
    return {f"{each.folder}/{each.id}.jpg": each for each in photos}, {
        f"{folder}.csv": table("id,breed", (f"{each.id},{each.label}" for each in part))
        for folder, part in by_folder(photos).items()
    }


def class_folders_and_lists(photos):
    return {f"images/{each.label}/{each.folder[:2]}{each.id}.jpg": each for each in photos}, {
        f"meta/{folder}.txt": "\n".join(f"{each.label}/{folder[:2]}{each.id}" for each in part).encode()
        for folder, part in by_folder(photos).items()
    }


def flat_held_out_splits(photos):
    images, _ = class_folders([each for each in photos if each.split == "train"])
    flat, tables = table_for_each_split([each for each in photos if each.split != "train"])
    return images | flat, tables


def fiftyone(photos):
    return {f"{each.folder}/data/{each.id}.jpg": each for each in photos}, {
        f"{folder}/labels.json": json.dumps({"labels": {each.id: each.label for each in part}}).encode()
        for folder, part in by_folder(photos).items()
    }


LAYOUTS = [
    class_folders,
    split_folders_in_classes,
    one_table,
    table_for_each_split,
    class_folders_and_lists,
    flat_held_out_splits,
    fiftyone,
]
STRAY_TEXTS = {
    "LICENSE.txt": lambda paths: table(
        "By these authors:", (f"{path} CC-BY by {n % 3}" for n, path in enumerate(paths))
    ),
    "README.txt": lambda paths: f"Photos, such as\n{paths[0]}\nof pets".encode(),
    "checksums.txt": lambda paths: table("", (f"{n:032x}  {path}" for n, path in enumerate(paths))),
    "files.txt": lambda paths: table("", paths),
    "notes.txt": lambda paths: f"{paths[0]} is blurred\n{paths[-1]} is dark".encode(),
    "owners.csv": lambda _: b"name,phone\nAda,1\nBo,2",
    "prix.csv": lambda _: "café;thé\n1;2".encode("cp1252"),
    "sample_submission.csv": lambda _: b"id,label\n0,cat\n1,cat",
    "settings.json": lambda _: b'{"labels": ["a", "b"]}',
    "sizes.csv": lambda paths: table("file,width", (f"{path},{640 + n % 2}" for n, path in enumerate(paths))),
}
STRAY_FILES = [
    ["docs/guide.pdf"],
    ["paperwork/bill.pdf"],
    ["unlabelled/0.jpg", "unlabelled/1.jpg", "unlabelled/77.jpg"],
    ["__MACOSX/cat/0.jpg", ".cache/1.jpg"],
]


@st.composite
def sources(draw):
    """The files of a source, and the class and split of each of its labelled images."""
    classes = draw(st.sampled_from([["cat", "dog"], ["0", "1", "2"], ["bus", "car", "train"], ["no", "oui ça", "007"]]))
    names = draw(st.sampled_from([("train", "val", "test"), ("Training", "valid", "holdout")]))
    splits = draw(st.sampled_from([["train"], ["train", "test"], ["train", "validation", "test"]]))
    folders = dict(zip(["train", "validation", "test"], names, strict=True))
    step = draw(st.sampled_from([0, 100]))  # without one, each split numbers its images from 0
    photos = [
        Photo(place * step + n, classes[n % len(classes)], split, folders[split])
        for place, split in enumerate(splits)
        for n in range(len(classes) * (6 if split == "train" else 2))
    ]
    images, files = draw(st.sampled_from(LAYOUTS))(photos)
    for name in draw(st.lists(st.sampled_from([*STRAY_TEXTS]), max_size=4)):
        files[name] = STRAY_TEXTS[name]([*images])
    for paths in draw(st.lists(st.sampled_from(STRAY_FILES), max_size=2)):
        files |= dict.fromkeys(paths, b"")
    top = draw(st.sampled_from(["", "my pets/"]))
    truth = {top + path: (each.label, each.split) for path, each in images.items()}
    return {top + path: content for path, content in files.items()} | dict.fromkeys(truth, b""), truth


def read(files, layout):
    """Reading a layout decodes no image, so the files can be empty."""
    entries = (SourceEntry(path, len(content), path) for path, content in files.items())
    spec = DatasetSpec.model_validate({"source": "."} | layout)
    collection = collect(Files(entries, files.__getitem__, spool=None), spec, whole=True)
    list_classes(collection.samples, whole=True)
    return collection


def outcomes(files):
    """What is read unaided, or else with each setting that the refusal offers."""
    try:
        return [read(files, {})]
    except InputError as refusal:
        event("refused")
        offers = re.split(r"\n  # .*", refusal.message)[1:]
    return [read(files, yaml.safe_load(offer)) for offer in offers]


@settings(max_examples=200)
@given(sources())
def test_a_source_is_read_right_unaided_or_with_an_offered_setting(source):
    files, truth = source
    assert truth in [{each.path: (each.label, each.split) for each in found.samples} for found in outcomes(files)]


@settings(max_examples=100)
@given(sources())
def test_the_layout_that_was_found_gives_the_same_samples_when_pasted(source):
    files, _ = source
    for found in outcomes(files):
        assert read(files, found.layout.plain()).samples == found.samples
