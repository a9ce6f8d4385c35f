"""Running the same command again after the photos have changed."""

import csv
import json
import shutil

import pytest

from tests.support.pictures import class_files, write_folder

SETTINGS = {
    "dataset": {"source": "photos", "imageSize": 12},
    "search": {"algorithm": "random", "population": 1, "generations": 1},
    "training": {"recipe": "fast", "maxEpochs": 4, "augmentation": "none"},
    "models": [{"name": "best"}],
}


@pytest.fixture
def searched(shell):
    write_folder(shell.folder / "photos", class_files("ab", count=60))
    shell.write(**SETTINGS)
    shell.run()
    shell.mocnn("fetch", "out", "--output", "old")
    return shell


def card(shell, output):
    shell.mocnn("fetch", output, "--output", "new")
    return json.loads((shell.folder / "new/best/card.json").read_text())


def test_a_new_class_is_learnt_on_top_of_the_last_model(searched):
    write_folder(searched.folder / "photos", class_files("abc", count=60))
    searched.run()
    assert "120 kept, 60 added. New classes: c." in searched.said
    new, old = card(searched, "out"), json.loads((searched.folder / "old/best/card.json").read_text())
    assert new["classes"] == ["a", "b", "c"]
    assert old["training"] | {"validationAccuracy": None} in new["grewFrom"]
    assert json.loads(searched.mocnn("compare", "old/best", "new/best", "photos", "--json"))["images"]


def test_another_folder_starts_from_it_and_then_needs_it_no_more(searched):
    searched.write(**SETTINGS, startFrom="out")
    searched.mocnn("run", "search.yaml", "--output", "next")
    assert len(card(searched, "next")["grewFrom"]) >= 2
    shutil.rmtree(searched.folder / "out")
    assert json.loads(searched.mocnn("run", "search.yaml", "--output", "next", "--json"))["trained"] == 0


def test_photos_that_were_only_copied_again_train_nothing(searched):
    write_folder(searched.folder / "photos", class_files("ab", count=60))
    assert searched.run()["trained"] == 0


def test_the_labels_to_fix_are_a_table_in_which_names_stay_text(shell):
    photos = write_folder(shell.folder / "photos", class_files(["=a", "b"], count=100))
    stray = min((photos / "b").iterdir()).rename(photos / "=a/stray.png")
    shell.write(**SETTINGS)
    shell.run()
    rows = {row["file"]: row for row in csv.DictReader(shell.mocnn("labels", "out").splitlines())}
    assert rows[f"'=a/{stray.name}"]["answer"] == "b"
