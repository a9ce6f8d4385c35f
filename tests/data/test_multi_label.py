"""Sources that give an image any number of classes, in the forms that people have them."""

import csv
import io
import json
from functools import partial

import numpy as np
import pyarrow.parquet
import pytest
from pydantic import ValidationError

from mocnn.api.errors import InputError
from mocnn.api.federation import Simulation, Site
from mocnn.datasets.held_out import stratified_rows
from mocnn.datasets.listing import read_listing
from mocnn.documents.dataset import SPLITS
from mocnn.documents.origin import Ancestor
from mocnn.store import keys
from tests.support.pictures import digits, encode

CLASSES = ["mildew", "rust", "scab"]
SETS = [["scab"], ["rust"], ["mildew"], ["rust", "scab"], ["mildew", "scab"], []]
TRUTH = {f"leaf{n:02}.png": SETS[n % 6] for n in range(60)}
PHOTOS = {name: encode(digits(n % 6)[n]) for n, name in enumerate(TRUTH)}


def table(header, rows, name="train.csv"):
    csv.writer(text := io.StringIO()).writerows([header, *rows])
    return PHOTOS | {name: text.getvalue().encode()}


def cells(write, column="labels", truth=TRUTH):
    return table(["image", column], [(name, write(labels)) for name, labels in truth.items()])


def one_hot(yes, no, **more):
    rows = [
        (name, *(yes if each in labels else no for each in CLASSES), *more.values()) for name, labels in TRUTH.items()
    ]
    return table(["filename", *CLASSES, *more], rows)


def as_json(content):
    return PHOTOS | {"labels.json": json.dumps(content).encode()}


def choices(labels):
    return {"choices": labels} if len(labels) > 1 else "".join(labels)


def task(name, labels):
    result = [{"type": "choices", "value": {"choices": labels}}] if labels else []
    return {"id": name, "data": {"image": f"/data/upload/3/d82c07cd-{name}"}, "annotations": [{"result": result}]}


def numbers(labels):
    return [CLASSES.index(label) for label in labels]


def hugging_face():
    features = {"labels": {"_type": "Sequence", "feature": {"_type": "ClassLabel", "names": CLASSES}}}
    columns = {"image": list(TRUTH), "labels": list(map(numbers, TRUTH.values()))}
    rows = pyarrow.table(columns, metadata={"huggingface": json.dumps({"info": {"features": features}})})
    pyarrow.parquet.write_table(rows, content := io.BytesIO())
    return PHOTOS | {"train.parquet": content.getvalue()}


PLAIN = {
    "0 and 1": one_hot(1, 0),
    "floats": one_hot(1.0, 0.0),
    "a spreadsheet's": one_hot("TRUE", "FALSE"),
    "decimal commas": one_hot("1,0", "0,0"),
    "padded with NUL": cells(lambda labels: "|".join(labels) + "\0"),
    "under a row of titles": PHOTOS | {"train.csv": b"Photo of,Diseases,,\r\n" + one_hot(1, 0)["train.csv"]},
    "blanks": one_hot(1, ""),
    "CelebA's": one_hot(1, -1),
    "bars": cells("|".join),
    "semicolons": cells("; ".join),
    "JSON lists": cells(json.dumps),
    "pandas' lists": cells(str),
    "Python's tuples": cells(lambda labels: str(tuple(labels))),
    "Hugging Face's Parquet": hugging_face(),
    "NumPy's lists": cells(lambda labels: str(np.array(labels))),
    "Label Studio's CSV": cells(lambda labels: json.dumps(choices(labels)).strip('"'), "choice"),
    "Label Studio's short JSON": as_json([{"image": name, "choice": choices(each)} for name, each in TRUTH.items()]),
    "Label Studio's full JSON": as_json([task(*each) for each in TRUTH.items()]),
    "FiftyOne's": as_json({"classes": CLASSES, "labels": {name: numbers(each) for name, each in TRUTH.items()}}),
}
DOUBTFUL = {
    "spaces": cells(" ".join),
    "commas": cells(", ".join),
    "a row for each label": table(["ImageId", "ClassId"], [(n, e) for n, each in TRUTH.items() for e in each or [""]]),
    "yes and no": one_hot("Yes", "No"),
    "crosses": one_hot("x", ""),
    "marks beside other columns": one_hot(1, 0, farm="north"),
}


@pytest.fixture
def labels_of(store):
    """Each file's classes, as the arrays have them."""

    def labels_of(dataset):
        marks = np.concatenate([np.load(store.root / keys.labels(dataset.digest, split)) for split in SPLITS])
        assert marks.dtype == np.uint8
        files = [each.file for each in read_listing(store, dataset) if each.split in SPLITS]
        return {file: np.compress(row, dataset.classes).tolist() for file, row in zip(files, marks, strict=True)}

    return labels_of


def test_the_arrays_mark_each_images_classes(prepare, labels_of):
    assert labels_of(prepare(one_hot(1, 0))) == TRUTH


def test_counts_are_of_positives_and_sizes_of_images(prepare):
    dataset = prepare(one_hot(1, 0))
    assert np.sum([*dataset.counts.values()], axis=0).tolist() == [20, 20, 30]
    assert dataset.images == len(TRUTH)


def test_a_list_of_classes_names_the_numbers_in_a_cell(prepare, labels_of):
    files = cells(numbers) | {"classes.txt": "\n".join(CLASSES).encode()}
    assert labels_of(prepare(files, multi_label=True)) == TRUTH


@pytest.mark.parametrize("section", [Simulation, partial(Site, name="north")])
def test_a_federations_spec_refuses_the_setting(section):
    with pytest.raises(ValidationError, match="a federation gives each image one class"):
        section(dataset={"source": "leaves", "multiLabel": True})


@pytest.mark.parametrize("files", PLAIN.values(), ids=PLAIN)
def test_a_table_that_can_mean_nothing_else_needs_no_setting(prepare, files):
    assert prepare(files).digest == prepare(one_hot(1, 0)).digest


@pytest.mark.parametrize("files", DOUBTFUL.values(), ids=DOUBTFUL)
def test_any_other_table_is_offered_the_setting(prepare, readings, files):
    assert readings(files)[1][0] == {"multiLabel": True}
    assert prepare(files, multi_label=True).digest == prepare(one_hot(1, 0)).digest


def test_tags_too_rare_to_be_classes_are_offered_the_setting(prepare, readings):
    truth = {name: ["clear", "primary", *each] for name, each in TRUTH.items()} | {"leaf00.png": ["rust", "primary"]}
    _, offers = readings(cells(" ".join, "tags", truth))
    assert offers == [{"multiLabel": True}]


def test_findings_among_other_columns_are_offered_with_their_patients_kept_together(prepare, readings, where):
    rows = [
        (name, "|".join(each) or "No Finding", n // 4, "MF"[n // 30]) for n, (name, each) in enumerate(TRUTH.items())
    ]
    files = table(["Image Index", "Finding Labels", "Patient ID", "Patient Gender"], rows, "Data_Entry_2017.csv")
    offer = readings(files)[1][0]
    assert offer == {"labelColumn": "Finding Labels", "multiLabel": True}
    dataset = prepare(files, **offer, exclude_labels=["No Finding"])
    assert (dataset.classes, dataset.images) == (CLASSES, 60)
    assert len({(int(name[4:6]) // 4, split) for name, split in where(dataset).items()}) == 15


@pytest.mark.parametrize("names", [["salt, pepper", "oil"], ["red fox", "red deer"], ["a;b", "c"]])
def test_a_class_with_a_separator_in_its_name_stays_one_class(prepare, names):
    dataset = prepare(cells(lambda labels: names["scab" in labels]))
    assert (dataset.multi_label, dataset.classes) == (False, sorted(names))


def test_combinations_are_classes_if_the_user_says_so(prepare):
    assert "rust|scab" in prepare(cells(lambda labels: "|".join(labels) or "healthy"), multi_label=False).classes


def test_names_keep_their_commas_in_a_table_with_a_row_for_each_label(prepare):
    files = table(["image", "label"], [(name, f"spot, {each}") for name, labels in TRUTH.items() for each in labels])
    assert prepare(files, multi_label=True).classes == [f"spot, {each}" for each in CLASSES]


def test_a_stray_comma_does_not_change_the_separator(prepare):
    truth = {name: each or ["hail,wind"] for name, each in TRUTH.items()}
    assert prepare(cells(" ".join, truth=truth), multi_label=True).classes == ["hail,wind", *CLASSES]


def test_a_separator_can_be_given(prepare, labels_of):
    assert labels_of(prepare(cells(" + ".join), label_separator="+")) == TRUTH


def test_an_unsure_mark_is_named_and_not_taken_for_no(prepare):
    files = one_hot(1, 0)
    files["train.csv"] = files["train.csv"].replace(b"leaf03.png,0", b"leaf03.png,-1")
    with pytest.raises(InputError, match="line 5 has `-1` under `mildew`"):
        prepare(files, multi_label=True)


@pytest.mark.parametrize("classes", [CLASSES, CLASSES[:2]])
def test_a_cell_of_marks_is_not_read_as_the_classes_0_and_1(prepare, classes):
    with pytest.raises(InputError, match=r"line 2: .* marks classes without naming them"):
        prepare(cells(lambda labels: [int(each in labels) for each in classes]), multi_label=True)


def test_a_class_whose_column_marks_no_image_is_named(prepare):
    assert "1 classes have a column but no image, and were left out: blight." in prepare(one_hot(1, 0, blight=0)).notes


@pytest.mark.parametrize("name", ["group", "license", "note", "label", "target"])
def test_a_class_may_be_called_as_other_columns_are(prepare, name):
    files = one_hot(1, 0)
    files["train.csv"] = files["train.csv"].replace(b"mildew", name.encode())
    assert prepare(files, multi_label=True).classes == sorted([name, "rust", "scab"])


@pytest.mark.parametrize("split", ["valid", "test"])
def test_roboflow_may_give_a_split_the_column_of_one_class(prepare, labels_of, split):
    scabbed = [name for name, labels in TRUTH.items() if labels == ["scab"]][:4]
    rest = [(name, *(int(each in TRUTH[name]) for each in CLASSES)) for name in TRUTH if name not in scabbed]
    files = {f"{split if name in scabbed else 'train'}/{name}": content for name, content in PHOTOS.items()}
    files["train/_classes.csv"] = table(["filename", *CLASSES], rest)["train.csv"]
    files[f"{split}/_classes.csv"] = table(["filename", "scab"], [(name, 1) for name in scabbed])["train.csv"]
    assert {file.partition("/")[2]: labels for file, labels in labels_of(prepare(files)).items()} == TRUTH


def test_a_test_split_that_is_yet_to_be_labelled_is_not_taken_for_images_with_no_class(prepare):
    rows = [(name, "|".join(each), "train") for name, each in TRUTH.items()]
    with pytest.raises(InputError, match="No test image has a class"):
        prepare(table(["image", "labels", "split"], [*rows[:48], *((name, "", "test") for name, *_ in rows[48:])]))


def test_an_empty_list_among_lists_of_one_is_an_image_with_no_class(prepare):
    assert prepare(cells(lambda labels: json.dumps(labels[:1]))).classes == CLASSES


def test_excluding_a_class_does_not_turn_its_combinations_into_classes(prepare):
    files = cells(lambda labels: ";".join(labels) or "healthy")
    assert prepare(files, exclude_labels=["scab"]).classes == ["healthy", "mildew", "rust"]


def test_names_that_share_a_word_are_not_cut_at_their_spaces_unasked(prepare, readings):
    files = cells(lambda labels: f"leaf {labels[0]}" if labels else "")
    _, (_, whole) = readings(files)
    assert prepare(files, **whole).classes == [f"leaf {each}" for each in CLASSES]


def test_the_table_of_all_findings_is_asked_about_before_a_list_of_files_or_a_smaller_table(readings):
    rows = [(name, "|".join(each) or "No Finding", "MF"[n // 30]) for n, (name, each) in enumerate(TRUTH.items())]
    files = table(["Image Index", "Finding Labels", "Patient Gender"], rows, "Data_Entry_2017.csv")
    boxes = [(name, CLASSES[n % 3], n, n % 2) for n, name in enumerate([*TRUTH][:12])]
    files |= table(["Image Index", "Finding Label", "Bbox [x", "y"], boxes, "BBox_List_2017.csv")
    files["test_list.txt"] = "\n".join([*TRUTH][48:]).encode()
    assert readings(files)[1][0] == {"labelColumn": "Finding Labels", "multiLabel": True}


def test_images_that_roboflow_marks_as_unlabeled_are_left_out(prepare):
    files = one_hot(1, 0, Unlabeled=0)
    files["train.csv"] = files["train.csv"].replace(b"leaf05.png,0,0,0,0", b"leaf05.png,0,0,0,1")
    assert prepare(files).images == len(TRUTH) - 1


def test_copies_in_several_class_folders_are_one_image(prepare):
    folders = {f"{each}/{name}": PHOTOS[name] for name, labels in TRUTH.items() for each in labels or ["healthy"]}
    dataset = prepare(folders, multi_label=True, exclude_labels=["healthy"])
    assert dataset.digest == prepare(one_hot(1, 0)).digest


def test_a_site_refuses_it(prepare):
    with pytest.raises(InputError, match="a federation gives each image one class"):
        prepare(one_hot(1, 0), whole=False)


def test_a_retraining_counts_the_images_whose_labels_changed(prepare):
    first = Ancestor(name="leaves", dataset=prepare(cells(json.dumps)), held_out=0.5, seed=3, was_named=False)
    truth = TRUTH | {"leaf00.png": ["rust", "scab"], "leaf01.png": []}
    assert "60 kept, 2 relabelled" in prepare(cells(json.dumps, truth=truth), ancestors=[first]).notes[0]


def test_a_retraining_with_a_new_label_holds_out_nothing_that_was_trained_on(prepare, where, store):
    before = prepare(cells(json.dumps, truth=dict(list(TRUTH.items())[:42])))
    labels, known = (np.load(store.root / key(before.digest, "validation")) for key in (keys.labels, keys.identities))
    files = {split: [name for name, its in where(before).items() if its == split] for split in SPLITS}
    trained = {*files["train"], *np.delete(files["validation"], stratified_rows(labels, 0.5, 3, known["unit"]))}

    truth = {name: [*each, "blight"] if n % 2 else each for n, (name, each) in enumerate(TRUTH.items())}
    first = Ancestor(name="leaves", dataset=before, held_out=0.5, seed=3, was_named=False)
    after = prepare(cells(json.dumps, truth=truth), ancestors=[first])
    assert {where(after)[name] for name in trained} == {"train"}
    assert all(after.counts[split][0] for split in SPLITS)
