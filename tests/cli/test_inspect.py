"""The commands that read a source without training."""

import csv
import io
import json
import textwrap
import zipfile

import pytest
from click.testing import CliRunner

from mocnn.api.dataset import DatasetSpec
from mocnn.cli import main
from mocnn.cli.upload import check_layout, pack
from tests.support.pictures import class_files, write_folder

NESTED = class_files(count=10, prefix="monday/") | class_files(count=10, start=10, prefix="tuesday/")


def mocnn(*arguments, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def test_inspect_shows_a_multi_label_datasets_images_and_each_ones_classes(tmp_path):
    write_folder(tmp_path, class_files() | class_files(["young"], 10))
    assert sum(json.loads(mocnn("inspect", tmp_path, "--multi-label", "--json").stdout)["sizes"].values()) == 40
    assert "cat/000.png,cat|young," in mocnn("inspect", tmp_path, "--multi-label", "--files").stdout


def test_inspect_counts_what_is_left(tmp_path):
    files = class_files(prefix="train/") | class_files(count=6, start=15, prefix="test/")
    shown = json.loads(mocnn("inspect", write_folder(tmp_path, files), "--json").stdout)
    assert shown["classes"] == ["cat", "dog"]
    assert shown["skipped"] == 0
    assert shown["counts"] == {"train": [12, 12], "validation": [3, 3], "test": [6, 6]}
    assert shown["notes"][0].startswith("10 images were left out of training")
    assert shown["notes"][0] in mocnn("inspect", tmp_path).stdout


def test_a_refusal_is_settled_by_an_option_or_a_manifest(tmp_path):
    folder = write_folder(tmp_path / "pets", NESTED)
    assert "\n  classFolder: 2" in mocnn("inspect", folder, code=2).stderr
    manifest = tmp_path / "search.yaml"
    manifest.write_text(
        "{apiVersion: mocnn.io/v1alpha1, kind: ArchitectureSearch, metadata: {name: pets},"
        " spec: {dataset: {source: pets, classFolder: 2}}}"
    )
    for arguments in ([folder, "--class-folder", 2], [manifest]):
        assert json.loads(mocnn("inspect", *arguments, "--json").stdout)["classes"] == ["cat", "dog"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--class-from-name", "("], "not a regular expression"),
        (["--class-from-name", "x"], "needs brackets"),
        (["--class-folder", "9"], "outside the folders at level 9"),
        (["--class-folder", "1", "--table", "a.csv"], "at most one of"),
        (["--table", "a.csv"], "matches no file"),
        (["--label-column", "breed"], "no table lists"),
        (["--exclude", "*"], "no class folders"),
    ],
)
def test_a_wrong_setting_is_explained(tmp_path, options, message):
    assert message in mocnn("inspect", write_folder(tmp_path, class_files(count=3)), *options, code=2).stderr


@pytest.mark.parametrize("name", ["=1+1", "007"])
def test_listed_names_stay_text_in_a_spreadsheet(tmp_path, name):
    printed = mocnn("inspect", write_folder(tmp_path, class_files([name, "dog"], 3)), "--files").stdout
    rows = [row for row in csv.DictReader(io.StringIO(printed)) if row["label"] == f"'{name}"]
    assert sorted(row["split"] for row in rows) == ["test", "train", "validation"]


def test_upload_refuses_a_layout_before_it_connects(tmp_path):
    assert "classFolder" in mocnn("upload", write_folder(tmp_path, NESTED), "--context", "none", code=2).stderr


def test_an_upload_holds_the_tables_that_are_read_and_no_others(tmp_path):
    images = {f"{number}.png": content for number, content in enumerate(class_files(count=3).values())}
    tables = {"train.txt": "".join(f"{n}.png {n // 3}\n" for n in range(6)).encode(), "classes.txt": b"cat\ndog"}
    folder = write_folder(tmp_path / "pets", images | tables | {"owners.csv": b"name,phone\nAda,1"})
    archive = pack(folder, tmp_path, check_layout(DatasetSpec(source=str(folder))))
    assert set(zipfile.ZipFile(archive).namelist()) == {*images, *tables}


def marked_for_validation():
    images = {f"images/{number}.png": content for number, content in enumerate(class_files().values())}
    rows = (f"{path},{['cat', 'dog'][number // 20]},{number % 4 == 0}" for number, path in enumerate(images))
    return images | {"pets.csv": "\n".join(["photo,label,is_valid", *rows]).encode()}


def test_the_json_has_the_layout(tmp_path):
    shown = json.loads(mocnn("inspect", write_folder(tmp_path, marked_for_validation()), "--json").stdout)
    assert shown["layout"] == {
        "table": "pets.csv",
        "fileColumn": "photo",
        "labelColumn": "label",
        "splitColumn": "is_valid",
    }


@pytest.mark.parametrize("files", [marked_for_validation(), class_files(prefix="a/train/")], ids=["table", "folders"])
def test_the_printed_layout_gives_the_same_output_when_pasted_into_a_manifest(tmp_path, files):
    printed = mocnn("inspect", write_folder(tmp_path / "pets", files)).stdout
    settings = textwrap.indent(printed.partition("\n")[2].partition("\n\n")[0], "  ")
    manifest = tmp_path / "search.yaml"
    manifest.write_text(
        "apiVersion: mocnn.io/v1alpha1\nkind: ArchitectureSearch\nmetadata: {name: pets}\n"
        f"spec:\n  dataset:\n    source: pets\n{settings}"
    )
    assert mocnn("inspect", manifest).stdout == printed


def test_an_option_names_the_split_column(tmp_path):
    files = {path: content.replace(b"is_valid", b"kept_back") for path, content in marked_for_validation().items()}
    printed = mocnn("inspect", write_folder(tmp_path, files), "--split-column", "kept_back", "--json").stdout
    assert json.loads(printed)["counts"]["validation"] == [5, 5]


def test_names_are_listed_in_utf8_whatever_the_locale(shell, monkeypatch):
    write_folder(shell.folder / "photos", class_files(("Zoë", "ring")))
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "Zoë/000.png,Zoë," in shell.mocnn("inspect", "photos", "--files")
