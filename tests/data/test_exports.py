"""Datasets as Roboflow, Kaggle, Hugging Face and papers' authors lay them out."""

import io
import json
import os
import tarfile

import pyarrow
import pyarrow.parquet
import pytest
from PIL import Image

from mocnn.api.errors import InputError
from mocnn.cli.upload import pack
from tests.support.pictures import class_files, digits, encode, write_folder, write_zip

SIZES = {"train": (10, 0), "valid": (3, 10), "test": (2, 13)}
GIVEN = {"train": [10, 10], "validation": [3, 3], "test": [2, 2]}
CARVED = {"train": [7, 6], "validation": [2, 2], "test": [1, 2]}
CLASSES = ["cat", "dog"]


def labelled(split):
    """Names that say nothing, each with its class and content."""
    count, start = SIZES[split]
    return [
        (f"{1000 + 2 * index + value}", name, encode(digits(value)[index]))
        for index in range(start, start + count)
        for value, name in enumerate(CLASSES)
    ]


def foldered(**folders):
    return {f"{folders[split]}{label}/{id}.png": image for split in folders for id, label, image in labelled(split)}


def flat(split, folder):
    return {f"{folder}{id}.png": image for id, _, image in labelled(split)}


def lines(split, row, header=None):
    rows = [
        row.format(id=id, label=label, index=CLASSES.index(label), other=1 - CLASSES.index(label), odd=int(id) // 2 % 2)
        for id, label, _ in labelled(split)
    ]
    return "\n".join([header, *rows] if header else rows).encode()


def with_tables(table, folder, row, header=None):
    files = {}
    for split in SIZES:
        files |= flat(split, folder.format(split)) | {table.format(split): lines(split, row, header)}
    return files


def parquet(split):
    rows = labelled(split)
    features = {"image": {"_type": "Image"}, "label": {"names": CLASSES, "_type": "ClassLabel"}}
    table = pyarrow.table(
        {
            "image": [{"bytes": image, "path": None} for _, _, image in rows],
            "label": [CLASSES.index(label) for _, label, _ in rows],
        },
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    pyarrow.parquet.write_table(table, file := io.BytesIO())
    return file.getvalue()


BY_FOLDER = foldered(train="train/", valid="valid/", test="test/")
NAMES = {"classes.txt": b"cat\ndog\n"}
EXPORTS = {
    "doubled split folders": foldered(
        train="training_set/training_set/", valid="val_set/val_set/", test="test_set/test_set/"
    ),
    "named split folders": foldered(train="TrainData/", valid="Validation_Images/", test="seg_test/images/"),
    "split folders with a title": foldered(train="pets_train/", valid="pets_val/", test="pets_test/"),
    "unlabelled images beside the splits": BY_FOLDER | {"seg_pred/seg_pred/1.png": b""},
    "splits inside classes": {
        f"{label}/{split}/{id}.png": image for split in SIZES for id, label, image in labelled(split)
    },
    "other words for splits": foldered(train="train/", valid="dev/", test="hold-out/"),
    "eval as the test split": foldered(train="training/", valid="validation/", test="evaluation/"),
    "eval before a test split": foldered(train="train/", valid="eval/", test="test/"),
    "folders of other things": {f"pets/{path}": image for path, image in BY_FOLDER.items()}
    | {"notebooks/a.ipynb": b"", "Annotations/cat/1.mat": b"", "pets/train/docs/readme.txt": b""},
    "one-hot": with_tables("{}/_classes.csv", "{}/", "{id}.png, {other}, {index}", "filename, cat, dog"),
    "one-hot from numpy": with_tables("{}/_classes.csv", "{}/", "{id}.png,{other:.3e},{index:.3e}", "filename,cat,dog"),
    "ids": with_tables("{}.csv", "images/", "{id},{label}", "image_id,breed"),
    "ids from pandas": with_tables("{}.csv", "images/", "{index},{id}.0,{label},,", ",id,breed,notes,"),
    "metadata.csv": with_tables("{}/metadata.csv", "{}/", "{id}.png,{label},{odd}", "file_name,label,light"),
    "metadata.jsonl": with_tables("{}/metadata.jsonl", "{}/", '{{"file_name": "{id}.png", "label": "{label}"}}'),
    "parquet": {f"data/{split}-00000-of-00001.parquet": parquet(split) for split in SIZES},
    "lists of indices": with_tables("{}.txt", "my images/", "my images/{id}.png {index}") | NAMES,
    "lists of names": with_tables("meta/{}_list.txt", "images/", "{id}.png\t{label}"),
    "lists of numbered names": with_tables("{}.txt", "images/", "{id} {other}") | {"classes.txt": b"0 dog\n1 cat"},
    "lists of paths": foldered(train="images/", valid="images/", test="images/")
    | {f"meta/{split}.txt": lines(split, "{label}/{id}") for split in SIZES},
    "a table that repeats the folders": BY_FOLDER | {"pets.csv": lines("train", "{id}.png,{index}", "file,class id")},
    "a table of other things": BY_FOLDER | {"prices.csv": b"id,label\nx,1", "notes.txt": "é".encode("cp1252")},
}


@pytest.mark.parametrize("files", EXPORTS.values(), ids=EXPORTS)
def test_an_export_equals_its_class_folders(prepare, files):
    dataset = prepare({f"export/{path}": content for path, content in files.items()})
    assert dataset.classes == CLASSES
    assert dataset.counts == GIVEN
    assert dataset.digest == prepare(BY_FOLDER).digest


def test_a_competition_has_a_note_on_its_unlabelled_images(prepare):
    dataset = prepare(
        flat("train", "train/")
        | {"test/1000.png": b"", "test/9.png": b""}
        | {"train.csv": lines("train", "{id},{label}", "id,label"), "test.csv": b"id\n1000\n9"}
        | {"sample_submission.csv": b"id,label\n1000,dog\n9,dog"}
    )
    assert dataset.classes == CLASSES
    assert dataset.counts == CARVED
    assert dataset.notes == ["2 images have no label in train.csv and were left out: test/1000.png, test/9.png."]


@pytest.mark.parametrize("cell", ["NaN", "#DIV/0!", "5"])
def test_a_stray_cell_in_a_one_hot_table_is_named(prepare, cell):
    table = lines("train", "{id}.png,{other},{index}", "filename,cat,dog").replace(
        b"1002.png,1", f"1002.png,{cell}".encode()
    )
    with pytest.raises(InputError, match=f"_classes.csv, line 4 has `{cell}` under `cat`"):
        prepare(flat("train", "") | {"_classes.csv": table})


@pytest.mark.parametrize("table", [b"", b"id,breed\n", b"id,breed\n7,cat\n8,dog"])
def test_a_table_without_rows_of_the_images_is_named(prepare, table):
    with pytest.raises(InputError, match=r"No rows of these images were found in pets\.csv"):
        prepare(flat("train", "") | {"pets.csv": table})


def test_an_unlabelled_test_folder_is_left_out(prepare):
    dataset = prepare(foldered(train="train/") | {"test/1.png": b""})
    assert dataset.counts == CARVED
    assert dataset.notes == ["1 images have no class and were left out: test/1.png."]


def test_classes_in_file_names_are_offered(prepare, readings):
    files = {f"PHOTOS/{label}_{id}.png": image for id, label, image in labelled("train")}
    files |= {f"Check_Photos/{label}_{id}.png": image for id, label, image in labelled("valid")}
    _, (by_folder, by_name) = readings(files)
    assert prepare(files, **by_folder).classes == ["Check_Photos", "PHOTOS"]
    assert prepare(files, **by_name).classes == CLASSES


def test_split_folders_are_never_taken_for_classes(prepare, readings):
    files = {f"IMAGES/{label}.{id}.png": image for id, label, image in labelled("train")}
    files |= {f"Validation_Images/{label}.{id}.png": image for id, label, image in labelled("valid")}
    _, (by_name, _) = readings(files)
    dataset = prepare(files, **by_name)
    assert dataset.classes == CLASSES
    assert dataset.counts["validation"] == [3, 3]


@pytest.mark.parametrize("folder", ["train/", "images/"])
def test_loose_folders_beside_the_dataset_do_not_become_classes(prepare, readings, folder):
    files = foldered(train=folder) | flat("valid", "samples/") | flat("test", "misc/")
    _, offers = readings(files)
    assert {"exclude": ["misc/", "samples/"]} in offers
    assert prepare(files, exclude=["misc/", "samples/"]).counts == CARVED


def test_two_levels_of_folders_are_offered(prepare, readings):
    files = foldered(train="monday/", valid="tuesday/")
    _, (outer, inner, monday) = readings(files)
    assert prepare(files, **monday).counts == CARVED
    assert prepare(files, **outer).classes == ["monday", "tuesday"]
    assert prepare(files, **inner).classes == CLASSES


@pytest.mark.parametrize(
    ("photo", "mask"),
    [("{}/{}.bmp", "{}/{}.png"), ("{}/{}.png", "{}/{}_mask.png"), ("{}/images/{}.png", "{}/masks/{}.png")],
)
def test_masks_are_offered_to_be_left_out(prepare, readings, photo, mask):
    files = {}
    for id, label, image in labelled("train"):
        outline = encode(Image.open(io.BytesIO(image)).point(lambda level: 255 * (level > 99)))
        files |= {photo.format(label, id): image, mask.format(label, id): outline}
    _, (*_, without_masks, everything) = readings(files)
    assert prepare(files, **without_masks).digest == prepare(foldered(train="")).digest
    assert prepare(files, **everything).images == 40


def test_two_label_columns_are_offered(prepare, readings):
    table = lines("train", "{id}.png,{label},light {odd}", "file_name,animal,light")
    files = flat("train", "train/") | {"train/metadata.csv": table}
    message, (animal, light) = readings(files)
    assert "train/metadata.csv" in message
    assert "file_name, animal, light" in message
    assert prepare(files, **animal).classes == CLASSES
    assert prepare(files, **light).classes == ["light 0", "light 1"]


def test_a_table_that_contradicts_the_folders_is_offered(prepare, readings):
    files = {f"batch {'ab'[int(id) // 2 % 2]}/{id}.png": image for id, _, image in labelled("train")}
    files["meta.csv"] = lines("train", "{id},{label}", "image_id,dx")
    _, (by_folder, by_table) = readings(files)
    assert prepare(files, **by_folder).classes == ["batch a", "batch b"]
    assert prepare(files, **by_table).classes == CLASSES


def test_two_tables_that_differ_are_offered(prepare, readings):
    tables = {"a.csv": lines("train", "{id},{label}", "id,label"), "b.csv": lines("train", "{id},{odd}", "id,label")}
    _, offers = readings(files := flat("train", "") | tables)
    assert [prepare(files, **offer).classes for offer in offers] == [CLASSES, ["0", "1"]]


def test_files_and_labels_can_be_left_out(prepare):
    files = class_files(["cat", "dog", "unsure"], 10) | {"cat/old [1]/x.png": b"", "dog/broken.png": b""}
    dataset = prepare(files, exclude=["old [1]/", "BROKEN.*"], exclude_labels=["unsure"])
    assert dataset.counts == CARVED
    assert dataset.skipped == 0


@pytest.mark.parametrize(
    ("classes", "name"),
    [
        (["bus", "train"], "{index}.png"),
        (["bus", "car", "train"], "trip {index}/1.png"),
        (["test_tube", "train_station"], "{index}.png"),
        (["invalid", "valid"], "{index}.png"),
        (["amit", "dev"], "trip {index}/1.png"),
        (["double", "single"], "{index}.png"),
        (["labelled_jar", "unlabelled_jar"], "{index}.png"),
        (["fake", "original"], "{index}.png"),
        (["notebooks", "pens"], "{index}.png"),
        (["cat", "dog"], "{label}/{index}.png"),
        (["mask", "no_mask"], "{index}.png"),
        (["cat", "dog"], "{camera}_{index}.png"),
        (["cat", "dog"], "{label}_{index}.png"),
        (["cat", "dog"], "clip{index}/0.png"),
    ],
)
def test_ordinary_data_is_not_refused(prepare, classes, name):
    def path(label, index):
        inside = name.format(label=label, index=index, camera=["IMG", "DSC"][index % 2])
        return f"{label}/{inside.replace('trip', label)}"

    files = {path(label, n): encode(digits(value)[n]) for value, label in enumerate(classes) for n in range(10)}
    dataset = prepare(files)
    assert dataset.classes == classes
    assert dataset.images == 10 * len(classes)


YOLO = flat("train", "train/images/") | {f"train/labels/{id}.txt": b"0 .5 .5 .1 .1" for id, _, _ in labelled("train")}
OTHER_TASKS = {
    "yolo": (YOLO, "object detection"),
    "coco": (flat("train", "train/") | {"train/_annotations.coco.json": b"{}"}, "object detection"),
    "voc": (flat("train", "JPEGImages/") | {f"Annotations/{n}.xml": b"" for n in range(1000, 1020)}, "detection"),
    "boxes": (flat("train", "") | {"a.csv": b"filename,class,xmin\n1000.png,cat,1\n1000.png,dog,4"}, "detection"),
}


@pytest.mark.parametrize(("files", "task"), OTHER_TASKS.values(), ids=OTHER_TASKS)
def test_a_dataset_for_another_task_is_told_so(prepare, files, task):
    with pytest.raises(InputError, match=task):
        prepare(files)


def test_a_class_that_is_a_lost_link_is_named(prepare, tmp_path):
    folder = write_folder(tmp_path / "pets", class_files())
    (folder / "fox").symlink_to("../elsewhere")
    with tarfile.open(tmp_path / "pets.tar", "w") as archive:
        archive.add(folder, "pets")
    for source in (folder, tmp_path / "pets.tar"):
        with pytest.raises(InputError, match=r"links lead nowhere.*fox"):
            prepare(source)
    assert prepare(folder, exclude=["fox"]).classes == CLASSES


def test_class_names_that_are_not_utf8_are_refused(prepare, tmp_path):
    names = [os.fsdecode(name.encode("gbk")) for name in "狗马"]
    archive = write_zip(tmp_path / "pets.zip", class_files(["XX", "dog"]))
    archive.write_bytes(archive.read_bytes().replace(b"XX/", "狗/".encode("gbk")))
    for source in (class_files(names), archive):
        with pytest.raises(InputError, match="not UTF-8"):
            prepare(source)


def test_file_names_that_are_not_utf8_survive_an_upload(prepare, tmp_path):
    odd = os.fsdecode("狗".encode("gbk"))
    files = {path.replace("/", f"/{odd}"): content for path, content in class_files().items()}
    assert prepare(pack(write_folder(tmp_path / "pets", files), tmp_path)).digest == prepare(class_files()).digest


def test_a_typo_is_refused_with_or_without_a_split_column(prepare):
    rows = [[f"{id}.png", label, split] for split in SIZES for id, label, _ in labelled(split)]
    rows[0][1], rows[1][1] = "cta", "#N/A"
    images = flat("train", "") | flat("valid", "") | flat("test", "")
    messages = set()
    for width in (2, 3):
        table = "\n".join(",".join(row[:width]) for row in [["file", "label", "split"], *rows])
        with pytest.raises(InputError, match="too small to split: #N/A, cta") as refusal:
            prepare(images | {"labels.csv": table.encode()})
        messages.add(refusal.value.message)
    assert len(messages) == 1


def test_two_spellings_of_a_number_are_refused(prepare):
    table = lines("train", "{id}.png,{index}", "file,label").replace(b"1001.png,1", b"1001.png,1.0")
    with pytest.raises(InputError, match=r"how a number is written: 1, 1\.0"):
        prepare(flat("train", "") | {"labels.csv": table})


def test_classes_that_are_never_scored_are_a_caveat(prepare):
    dataset = prepare(class_files(["cat", "dog", "fox"], 10, prefix="train/") | class_files(["cat"], 3, 10, "test/"))
    assert dataset.notes == ["These classes have no test images, so they are never scored there: dog, fox."]
    assert dataset.caveats == dataset.notes


def test_a_sites_patients_never_become_classes(prepare, tmp_path):
    files = {f"lesion/{name}/{n}.png": encode(digits(0)[5 * i + n]) for i, name in enumerate("XYZ") for n in range(5)}
    for source in (files, write_zip(tmp_path / "site.zip", files)):
        with pytest.raises(InputError, match="folders in lesion are classes") as refusal:
            prepare(source, whole=False)
        assert "lesion" not in refusal.value.nameless
        assert prepare(source, whole=False, class_folder=1).classes == ["lesion"]
    assert prepare(write_zip(tmp_path / "pets.zip", class_files(prefix="pets/")), whole=False).classes == CLASSES
