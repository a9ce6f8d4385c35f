import pytest

from mocnn.api.errors import InputError
from tests.support.pictures import class_files

CLASSES = ["007", "NA", "no", "thé, vert"]
BY_FOLDER = class_files(CLASSES, 30)
IMAGES = {f"images/{number}.png": content for number, content in enumerate(BY_FOLDER.values())}
ROWS = [(path, folder.rpartition("/")[0]) for path, folder in zip(IMAGES, BY_FOLDER, strict=True)]


def table(header="file,label", row='{file},"{label}"', end="\n", rows=ROWS):
    lines = (
        row.format(file=file, label=label, name=file[7:], stem=file[7:-4], group=int(file[7:-4]) // 3)
        for file, label in rows
    )
    return end.join([header, *lines]) + end


@pytest.mark.parametrize(
    "text",
    [
        table(),
        "\ufeff" + table(end="\r\n"),
        table(end="\r"),
        table("file;label", "{file};{label}"),
        table("sep=;\nfile;label;;", "{file};{label};;") + ";;;\n\n",
        table("File Name\tClass\tNotes", "{name}\t{label}\tx"),
        table("Pets of 2025\n\n,label,image_path", '{stem},"{label}",./{file}'),
        table(" file , label ", ' {file} , "{label} "'),
        table(row='C:\\Users\\me\\images\\{name},"{label}"'),
        table(row='{stem},"{label}"'),
        table(rows=ROWS[::-1] + ROWS[:1]),
        table("photo,species"),
        table(""),
    ],
    ids=[
        "plain",
        "excel",
        "old mac",
        "semicolons",
        "empty cells",
        "tabs",
        "title and index",
        "spaces",
        "windows paths",
        "no extension",
        "reordered, repeated",
        "other names",
        "no header",
    ],
)
def test_a_table_as_people_save_it_equals_class_folders(prepare, text):
    dataset = prepare({f"wrap/{name}": content for name, content in (IMAGES | {"Labels.CSV": text.encode()}).items()})
    assert dataset.digest == prepare(BY_FOLDER).digest
    assert dataset.classes == CLASSES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table().encode("cp1252"), "CSV UTF-8"),
        (table().encode("utf-16"), "CSV UTF-8"),
        (b"", "header row with the columns"),
        (table("file,label,label").encode(), "more than one `label`"),
        (table(row="{file},{label}").encode(), "line 92: there are more cells"),
        (table(rows=[*ROWS, ("images/0.png", "no")]).encode(), "line 122: images/0.png is listed before"),
        (table(rows=[("images/0.png", ""), *ROWS[1:]]).encode(), "line 2: the label is empty"),
        (table(rows=[("images/0.png", "No"), *ROWS[1:]]).encode(), "differ only in letter case: No, no"),
        (table(row='{file},"{label}').encode(), "quote left open"),
        (table("file,label,split", '{file},"{label}",fold1').encode(), "the split is 'fold1'"),
        (table(row='{stem}.jpg,"{label}"').encode(), r"0\.jpg: not found"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_ambiguous_table_names_the_cause(prepare, content, message):
    with pytest.raises(InputError, match=message):
        prepare(IMAGES | {"labels.csv": content})


def test_missing_and_unlisted_files_are_named(prepare):
    dataset = prepare(IMAGES | {"labels.csv": table(rows=[*ROWS[1:], ("images/999.png", "no")]).encode()})
    assert dataset.skipped_files == ["images/999.png: not found (labels.csv, line 121)"]
    assert "images/0.png" in dataset.notes[0]


def test_groups_move_whole(prepare):
    dataset = prepare(IMAGES | {"labels.csv": table("file,label,group", '{file},"{label}",{group}').encode()})
    assert dataset.counts == {"train": [21] * 4, "validation": [6] * 4, "test": [3] * 4}


def test_a_split_column_is_respected(prepare):
    rows = (f'{file},"{label}",{"Test" if index % 3 == 0 else "train"}' for index, (file, label) in enumerate(ROWS))
    dataset = prepare(IMAGES | {"labels.csv": "\n".join(["file,label,split", *rows]).encode()})
    assert dataset.counts == {"train": [16] * 4, "validation": [4] * 4, "test": [10] * 4}


@pytest.mark.parametrize(("table_path", "lead"), [("training/labels.csv", ""), ("training/notes/labels.csv", "../")])
def test_split_folders_count_and_wrapping_folders_do_not(prepare, table_path, lead):
    files = class_files(prefix="train/") | class_files(count=7, start=20, prefix="test/")
    text = "file,label,patient\n" + "".join(f"{lead}{path},{path.split('/')[1]},1\n" for path in files)
    dataset = prepare({f"training/{path}": content for path, content in files.items()} | {table_path: text.encode()})
    assert dataset.counts["test"] == [7, 7]
    assert "not used: patient" in dataset.notes[0]


def test_a_class_may_share_its_name_with_its_split(prepare):
    files = class_files(["invalid", "valid"], prefix="train/") | class_files(["invalid", "valid"], 7, 20, "valid/")
    text = "file,label\n" + "".join(f"{path},{path.split('/')[1]}\n" for path in files)
    assert prepare(files | {"labels.csv": text.encode()}).counts["validation"] == [7, 7]


def test_moving_a_validation_image_to_another_group_makes_another_dataset(prepare):
    def digest(*together):
        rows = (
            f'{file},"{label}",{"val" if number % 30 < 6 else "train"},{"both" if number in together else number}'
            for number, (file, label) in enumerate(ROWS)
        )
        return prepare(IMAGES | {"labels.csv": "\n".join(["file,label,split,group", *rows]).encode()}).digest

    assert len({digest(0, other) for other in range(1, 6)}) == 5
