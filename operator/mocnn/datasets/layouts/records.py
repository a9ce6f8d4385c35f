"""Reads JSON, JSON Lines and Parquet as tables of text."""

import io
import json
import unicodedata
from collections.abc import Iterable
from typing import Any

from mocnn.datasets.collection import invalid
from mocnn.datasets.layouts.table import Row, Table, read_content, read_text
from mocnn.datasets.sources.files import Files

_PARQUET_BATCH = 64
_NO_LABEL = -1  # in Hugging Face's test splits


def read_json_lines(path: str, files: Files[Any]) -> Table:
    records = {}
    for number, line in enumerate(io.StringIO(read_text(path, files), newline=None), start=1):
        if not line.strip():
            continue
        records[number] = _parsed(line, f"{path}, line {number}")
        if not isinstance(records[number], dict):
            raise invalid(f'{path}, line {number}: each line must be like {{"file_name": "a.jpg", "label": "cat"}}.')
    return _table(path, records)


def read_json(path: str, files: Files[Any]) -> Table | None:
    """None unless it holds a list of records, or FiftyOne's labels."""
    text = read_text(path, files).lstrip()
    # Some are huge, so one that can be neither is not parsed.
    content = _parsed(text, path) if text.startswith("[") or '"labels"' in text else None
    if isinstance(content, dict) and isinstance(content.get("labels"), dict):
        content = _fiftyone(content["labels"], content.get("classes"))
    if not isinstance(content, list) or not all(isinstance(record, dict) for record in content):
        return None
    if content and all(isinstance(each.get("data"), dict) and "annotations" in each for each in content):
        return _table(path, {n: _label_studio(task, path) for n, task in enumerate(content, 1) if _answers(task)})
    return _table(path, dict(enumerate(content, start=1)))


def _answers(task: dict[str, Any]) -> list[dict[str, Any]]:
    listed = task["annotations"] if isinstance(task["annotations"], list) else []
    return [each for each in listed if isinstance(each, dict) and not each.get("was_cancelled")]


def _label_studio(task: dict[str, Any], path: str) -> dict[str, Any]:
    """A task of its full export, which has the choices of each annotation."""
    try:
        (choices,) = {
            tuple(sorted(choice for result in answer["result"] for choice in result["value"]["choices"]))
            for answer in _answers(task)
        }
    except (KeyError, TypeError, ValueError):
        fault = "has annotations that disagree, or that are no choices. Keep one set of choices"
        raise invalid(f"{path}: the task {task.get('id')} {fault}.") from None
    return {**task["data"], "choice": list(choices)}


def _fiftyone(labels: dict[str, Any], classes: object) -> list[dict[str, Any]]:
    """An image has no target, one or several. Each is a class or its number, alone or with more about it."""
    names = {str(number): name for number, name in enumerate(classes if isinstance(classes, list) else [])}
    has_several = any(isinstance(value, list) and len({*map(str, value)}) > 1 for value in labels.values())
    records = []
    for file, value in labels.items():
        targets = value if isinstance(value, list) else [value]
        found = []
        for target in (each if isinstance(each, dict) else {"label": each} for each in targets):
            if (label := target.get("label")) is not None:
                box = {"bbox": target["bounding_box"]} if "bounding_box" in target else {}
                found.append({"file": file, "label": names.get(str(label).removesuffix(".0"), label)} | box)
        if has_several and isinstance(value, list) and not any("bbox" in each for each in found):
            found = [{"file": file, "label": [each["label"] for each in found]}]
        records += found
    return records


def _parsed(text: str, place: str) -> Any:
    try:
        return json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise invalid(f"{place}: this is not JSON ({error}).") from None


def _table(path: str, records: dict[int, dict[str, Any]]) -> Table:
    header = list(dict.fromkeys(name for record in records.values() for name in record))
    return Table(path, header, lambda: (Row(line, _cells(map(each.get, header))) for line, each in records.items()))


def _cells(values: Iterable[object]) -> list[str]:
    """A list of one item is that item. A longer one stays a list."""
    lists = (value if isinstance(value, list) else [value] for value in values)
    items = ([str(item) for item in each if item is not None] for each in lists)
    texts = (str(each) if len(each) > 1 else "".join(each) for each in items)
    return [unicodedata.normalize("NFC", text.strip()).encode(errors="backslashreplace").decode() for text in texts]


def read_parquet(path: str, files: Files[Any]) -> Table:
    """As Hugging Face writes it: the images may be inside, and the classes' names are in the schema."""
    import pyarrow.parquet  # slow to import, and few sources need it

    rows: list[Row] = []
    image_column = None
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(read_content(path, files)))
        header = file.schema_arrow.names
        described = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        features = described.get("info", {}).get("features", {})
        names = {name: listed for name, each in features.items() if (listed := _class_names(each))}
        for batch in file.iter_batches(_PARQUET_BATCH):
            for record in batch.to_pylist():
                for column, (name, value) in enumerate(record.items()):
                    numbers = value if isinstance(value, list) else [value]
                    if name in names and all(isinstance(each, int) for each in numbers):
                        record[name] = [names[name][each] for each in numbers if each != _NO_LABEL]
                    elif isinstance(value, dict) and "bytes" in value and not value["bytes"]:
                        record[name] = value.get("path")
                    elif isinstance(value, bytes) or (isinstance(value, dict) and "bytes" in value):
                        image_column = column if image_column is None else image_column
                        record[name] = _embed(f"{path}/{name}/{len(rows) + 1}", value, files)
                rows.append(Row(len(rows) + 1, _cells(record.values())))
    except (pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError, ValueError, IndexError, OSError) as error:
        if getattr(error, "errno", None):  # of the scratch disk
            raise
        raise invalid(f"{path} is not a whole Parquet file: {error}") from None
    return Table(path, header, lambda: iter(rows), image_column=image_column)


def _class_names(feature: object) -> list[str] | None:
    """Returns those of a Hugging Face feature that is a class, or a list of classes."""
    if not isinstance(feature, dict):
        return None
    return feature.get("names") or _class_names(feature.get("feature"))


def _embed(place: str, image: bytes | dict[str, Any], files: Files[Any]) -> str:
    content, name = (image, None) if isinstance(image, bytes) else (image["bytes"], image.get("path"))
    (path,) = _cells([f"{place}/{name}" if name else place])
    files.embed(path, content)
    return path
