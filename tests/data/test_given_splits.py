"""A split that a column or a side file gives is used, or else is spoken of."""

import pytest

from mocnn.api.dataset import DatasetSpec
from mocnn.api.errors import InputError
from mocnn.cli.upload import check_layout, pack
from tests.support.pictures import digits, encode, write_folder

CLASSES = ["cat", "dog"]
ALL, TRAIN, HELD_OUT = range(30), range(20), range(20, 30)


def images(path, numbers=ALL):
    return {path.format(n=n, label=CLASSES[n % 2]): encode(digits(n % 2)[n]) for n in numbers}


def lines(row, numbers=ALL, header=None, sides=("train", "test")):
    rows = (row.format(n=n, id=n + 1, label=CLASSES[n % 2], index=n % 2, side=sides[n in HELD_OUT]) for n in numbers)
    return "\n".join([header, *rows] if header else rows).encode()


FLAT, FOLDERS = images("images/{n}.png"), images("images/{label}/{n}.png")
LABELS = {"labels.csv": lines("images/{n}.png,{label}", header="file,label")}


def with_column(name, sides):
    return FLAT | {"labels.csv": lines("images/{n}.png,{label},{side}", ALL, f"fname,label,{name}", sides)}


@pytest.mark.parametrize(
    ("name", "sides", "split"),
    [
        ("is_valid", ("False", "True"), "validation"),
        ("isTest", ("no", "yes"), "test"),
        ("is_training_image", ("1", "0"), "test"),
        ("phase", ("train", "val"), "validation"),
    ],
)
def test_a_column_gives_the_split_by_its_name_or_its_values(prepare, name, sides, split):
    assert prepare(with_column(name, sides)).counts[split] == [5, 5]


@pytest.mark.parametrize(("name", "split"), [("holdout", "test"), ("kept_back", "validation")])
def test_a_setting_names_any_split_column(prepare, name, split):
    assert prepare(with_column(name, ("0", "1")), split_column=name).counts[split] == [5, 5]


def test_numbers_under_split_are_not_guessed_at(prepare):
    with pytest.raises(InputError, match="the split is '0'"):
        prepare(with_column("split", ("0", "1")))


def test_a_split_column_that_is_not_there_is_refused(prepare):
    with pytest.raises(InputError, match="has no column `fold`"):
        prepare(FLAT | LABELS, split_column="fold")


def test_a_lone_is_valid_column_is_offered_as_the_class(prepare, readings):
    files = FLAT | {"parts.csv": lines("{n}.png,{index}", header="file,is_valid")}
    _, (as_class,) = readings(files)
    assert prepare(files, **as_class).classes == ["0", "1"]


CUB = FOLDERS | {
    "images.txt": lines("{id} {label}/{n}.png"),
    "train_test_split.txt": lines("{id} {side}", sides="10"),
    "image_class_labels.txt": lines("{id} 1"),
    "classes.txt": b"1 cat\n2 dog",
}
SIDE_FILES = {
    "ids, as CUB has": {
        path.replace(".png", "x.png"): content.replace(b".png", b"x.png") for path, content in CUB.items()
    },
    "a list of the test images": FOLDERS | {"test.txt": lines("{label}/{n}.png", HELD_OUT)},
    "a list of files and splits": FOLDERS | {"partition.txt": lines("{n}.png {side}")},
    "a table of ids and splits": FOLDERS | {"folds.csv": lines("{n},{side}", header="id,usage")},
    "lists beside a labels.csv": FLAT | LABELS | {"train.txt": lines("{n}", TRAIN), "test.txt": lines("{n}", HELD_OUT)},
    "a split table beside another": FLAT
    | {"pets.csv": lines("{n},{label}", header="id,label"), "split.csv": lines("{n},{side}", header="id,split")},
}


@pytest.mark.parametrize("files", SIDE_FILES.values(), ids=SIDE_FILES)
def test_a_side_file_gives_the_test_split(prepare, where, files):
    tested = {path for path, split in where(prepare(files)).items() if split == "test"}
    assert {int(path.rpartition("/")[2].strip("x.png")) for path in tested} == set(HELD_OUT)


@pytest.mark.parametrize("settings", [{"class_folder": 2}, {"class_from_name": "^([a-z]+)"}])
def test_a_side_file_counts_when_a_setting_gives_the_classes(prepare, settings):
    files = images("images/{label}/{label}_{n}.png") | {"test.txt": lines("{label}_{n}", HELD_OUT)}
    assert prepare(files, **settings).counts["test"] == [5, 5]


def test_an_upload_keeps_what_the_split_is_read_from(prepare, tmp_path):
    folder = write_folder(tmp_path / "birds", SIDE_FILES["ids, as CUB has"])
    assert prepare(pack(folder, tmp_path, check_layout(DatasetSpec(source=str(folder))))).counts["test"] == [5, 5]


@pytest.mark.parametrize("name", ["setid.mat", "splits.json", "test_ids.txt"])
def test_a_split_that_cannot_be_read_is_a_caveat(prepare, name):
    dataset = prepare(FOLDERS | {name: b'{"test": ["a1", "b2"]}'})
    assert dataset.caveats == ["1 files may give a split, but were not used."]
    assert name in dataset.notes[0]


def test_a_second_copy_of_a_split_that_was_read_is_no_caveat(prepare):
    assert not prepare(SIDE_FILES["a list of the test images"] | {"test.json": b'{"cat": ["20"]}'}).caveats


def test_each_of_several_folds_is_offered(prepare, readings):
    def fold(number, tested):
        rest = [n for n in ALL if n not in tested]
        return {
            f"train{number}.txt": lines("{label}/{n}.png", rest),
            f"test{number}.txt": lines("{label}/{n}.png", tested),
        }

    _, offers = readings(files := FOLDERS | fold(1, range(10)) | fold(2, range(10, 16)))
    assert [prepare(files, **offer).counts["test"] for offer in offers] == [[5, 5], [3, 3]]


def test_a_test_folder_inside_each_class_is_the_test_split(prepare):
    files = images("{label}/{n}.png", TRAIN) | images("{label}/test/{n}.png", HELD_OUT)
    assert prepare(files).counts["test"] == [5, 5]


FLAT_VALIDATION = {
    "ids": {"val.csv": lines("val_{n},{label}", HELD_OUT, "ImageId,Class")},
    "a labels.csv inside": {"val/labels.csv": lines("val_{n}.png,{label}", HELD_OUT, "file,label")},
    "numbered classes": {"val.txt": lines("val_{n}.png {index}", HELD_OUT), "synsets.txt": b"cat\ndog"},
    "Kaggle's ImageNet": {
        "LOC_val_solution.csv": lines(
            "val_{n},{label} 1 2 {n} 40 {label} 5 6 7 8 ", HELD_OUT, "ImageId,PredictionString"
        )
    },
    "Tiny ImageNet": {"val/val_annotations.txt": lines("val_{n}.png\t{label}\t0\t{n}\t63\t63", HELD_OUT)}
    | {
        f"train/{label}/{label}_boxes.txt": lines("{n}.png\t0\t{side}\t63\t63", TRAIN[value::2], sides="55")
        for value, label in enumerate(CLASSES)
    },
}


@pytest.mark.parametrize("tables", FLAT_VALIDATION.values(), ids=FLAT_VALIDATION)
def test_a_table_labels_a_flat_validation_folder_beside_class_folders(prepare, tables):
    training = images("train/{label}/{n}.png", TRAIN)
    dataset = prepare(training | images("val/val_{n}.png", HELD_OUT) | tables)
    assert dataset.digest == prepare(training | images("val/{label}/{n}.png", HELD_OUT)).digest


def test_a_flat_split_folder_may_share_its_name_with_a_class(prepare):
    files = images("train/{n}.png", TRAIN) | images("valid/{n}.png", HELD_OUT)
    table = lines("{n}.png,{label}", header="file,label").replace(b"cat", b"valid").replace(b"dog", b"invalid")
    assert prepare(files | {"labels.csv": table}).counts["validation"] == [5, 5]


def test_a_split_whose_rows_could_mean_several_images_is_refused(prepare):
    files = {f"{CLASSES[n % 2]}/{n // 2}.png": encode(digits(n % 2)[n]) for n in ALL}
    with pytest.raises(InputError, match=r"test\.txt, line 1: 0\.png could be"):
        prepare(files | {"test.txt": b"0.png\n1.png"})


def test_a_typo_in_the_table_of_a_flat_split_is_named(prepare):
    table = lines("{n},{label}", HELD_OUT, "id,label").replace(b"20,cat", b"20,cta")
    with pytest.raises(InputError, match=r"no training images: cta \(in validation\)"):
        prepare(images("train/{label}/{n}.png", TRAIN) | images("val/{n}.png", HELD_OUT) | {"val.csv": table})
