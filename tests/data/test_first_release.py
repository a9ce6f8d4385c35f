"""A search that release 0.1.0 began gets the same arrays again. The digests come from that release."""

import pytest

from tests.support.pictures import class_files, digits, encode

GROUPED = class_files(count=12)
ROWS = "".join(f"{path},{path[:3]},{number // 2},{number // 4}\n" for number, path in enumerate(GROUPED))
SOURCES = {
    "copies across splits and classes": (
        class_files(prefix="train/")
        | class_files(count=3, start=19, prefix="test/")
        | {"train/dog/x.png": encode(digits(0)[0])},
        "de6ac156fd4c767e94f46d61b930c9b9",
    ),
    "subfolders": (
        {f"{path[:4]}{path[:3]}{path[6]}/{path[4:]}": image for path, image in class_files().items()},
        "5e8c4878c513dc3a663fb6703f3aa4ce",
    ),
    "misread split folders": (
        class_files(prefix="training_set/training_set/") | class_files(start=20, prefix="test_set/test_set/"),
        "b75fcfa73998b2690744629f7a389d43",
    ),
    "groups": (
        GROUPED | {"labels.csv": f"file,label,group,patient_id\n{ROWS}".encode()},
        "afea0048906760e325525943af9d6d29",
    ),
}


@pytest.mark.parametrize(("files", "digest"), SOURCES.values(), ids=SOURCES)
def test_the_first_method_gives_the_released_digest(prepare, files, digest):
    assert prepare(files, method=1).digest == digest


def test_the_first_method_knows_only_its_own_words_for_splits(prepare):
    files = class_files(prefix="dev/") | class_files(start=20, prefix="pets_test/")
    table = "file,label\n" + "".join(f"{path},{path.split('/')[1]}\n" for path in files)
    assert prepare(files | {"labels.csv": table.encode()}, method=1).counts["train"] == [29, 29]
