"""Keeps the manifest that `mocnn run FOLDER` runs: the user edits it, and so do the command's options."""

import json
import re
import tarfile
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_camel
from pydantic_core import to_jsonable_python

from mocnn.api import GROUP, VERSION
from mocnn.api.base import Spec
from mocnn.api.dataset import SearchDataset
from mocnn.api.duration import Duration
from mocnn.api.errors import InputError, explain
from mocnn.api.family import FAMILY_SCHEMAS
from mocnn.api.search import ModelRequest
from mocnn.api.space import DEFAULT_FAMILY
from mocnn.local import editing
from mocnn.local.editing import Fields
from mocnn.local.manifest import plain_resource
from mocnn.local.output import output_folder
from mocnn.local.source import whole_path
from mocnn.store import DirectoryStore

MANIFEST = "search.yaml"
DEFAULT_TIME_LIMIT = "15m"
_KIND = "ArchitectureSearch"
_SOURCES = "source", "unlabelled", "unknown"
_BLANK = f"""\
# Edit this file, and repeat the command that wrote it. That command's options are written over it.
apiVersion: {GROUP}/{VERSION}
kind: {_KIND}
metadata: {{}}
spec: {{}}
"""


@dataclass(frozen=True)
class Options:
    """What a caller asks for beside the source."""

    time_limit: str | None = None
    start_from: Path | None = None
    dataset: Mapping[str, Any] = field(default_factory=dict)
    models: Sequence[Mapping[str, Any]] | None = None
    """Whole entries, each of which replaces any of its name."""
    best: Mapping[str, Any] = field(default_factory=dict)
    """Settings for the entry named best, which keeps its others."""

    @property
    def spec(self) -> Fields:
        """The fields that go with any manifest."""
        start = self.start_from and str(output_folder(self.start_from).root)
        return {name: value for name, value in {"timeLimit": self.time_limit, "startFrom": start}.items() if value}


class _Checked(Spec):
    """Options are checked before they are written, or a mistake would outlast its correction."""

    dataset: SearchDataset
    time_limit: Duration | None
    models: list[ModelRequest]


def is_dataset(path: Path) -> bool:
    """Any other path is taken for a manifest."""
    return path.is_dir() or (path.is_file() and (zipfile.is_zipfile(path) or tarfile.is_tarfile(path)))


def manifest_for(source: Path, output: Path, options: Options, say: Callable[[str], None]) -> Path:
    """Returns the source if it is a manifest, and otherwise the output folder's, with the options written into it."""
    if not is_dataset(source):
        if not source.exists():
            raise InputError("SourceNotFound", f"{source} does not exist. Give a folder, an archive or a manifest.")
        if options.dataset or options.best or options.models is not None:
            what, name = ("the dataset", "dataset") if options.dataset else ("the model", "models")
            raise InputError("InvalidSpec", f"Options about {what} go with a folder. In a manifest, set spec.{name}.")
        return source
    if output.resolve().is_relative_to(source := source.resolve()):
        raise InputError("InvalidSpec", f"--output lies inside the dataset, {source}. Choose a folder outside it.")
    dataset, path = _fields({"source": source, **options.dataset}), output / MANIFEST
    _check(dataset, options)

    is_new = not path.exists()
    typed = _BLANK if is_new else _read(path)
    documents = editing.parse(typed, path)
    resource = next(each for each in documents if isinstance(each, dict) and each.get("kind") == _KIND)
    before = editing.dump(documents)
    try:
        kept = _apply(resource, dataset, options, output, is_new=is_new)
    except (AttributeError, TypeError):
        raise InputError("InvalidSpec", f"{path} is not laid out as a search's manifest. Mend or move it.") from None
    after = editing.dump(documents)

    replaced = editing.lost_lines(typed, before, after) if after != before and not is_new else []
    if after != before:
        notes = [note for line in replaced if (note := f"# An option replaced: {line}\n") not in after]
        DirectoryStore(output).write(MANIFEST, "".join([*notes, after]).encode())
    say(f"Following {path}{f', which also sets {kept}' if kept else ''}. To change the search, edit that file.")
    if replaced:
        say("\n  ".join(["The command's options replaced these lines, which stay there as comments:", *replaced]))
    return path


def _check(dataset: Fields, options: Options) -> None:
    models = [_fields(each) if isinstance(each, Mapping) else each for each in options.models or ()]
    models.append({"name": "best"} | _fields(options.best))
    given = {"dataset": dataset, "timeLimit": options.time_limit, "models": models}
    try:
        _Checked.model_validate_json(json.dumps(given, default=repr), strict=True)
    except ValidationError as error:
        raise InputError("InvalidSpec", explain(error, _Checked)) from None


def _apply(resource: Fields, dataset: Fields, options: Options, output: Path, *, is_new: bool) -> str:
    """Returns the names of the settings that no option gave, and that bear on what is learned from."""
    spec, metadata = editing.section(resource, "spec"), editing.section(resource, "metadata")
    written = editing.section(spec, "dataset")
    if "source" not in written or metadata.get("name") == _name_of(written["source"]):
        editing.update(metadata, {"name": _name_of(dataset["source"])})
    # The user may have written the same path in another way.
    same = {name for name in _SOURCES if name in written and _whole(written[name], output) == dataset.get(name)}
    editing.update(written, {name: value for name, value in dataset.items() if name not in same})
    editing.update(spec, ({"timeLimit": DEFAULT_TIME_LIMIT} if is_new else {}) | options.spec)

    is_asked = options.models is not None or bool(options.best)
    if spec.get("models") is None and (is_new or is_asked):
        family = FAMILY_SCHEMAS.get((spec.get("space") or {}).get("family", DEFAULT_FAMILY))
        defaults = family.default_models if family and not (is_new and is_asked) else ()
        spec["models"] = [editing.one_line(each) for each in defaults]
    for request in map(_fields, options.models or ()):
        entry = _entry(spec["models"], request["name"])
        for name in entry.keys() - request.keys():
            del entry[name]
        editing.update(entry, request)
    if options.best:
        editing.update(_entry(spec["models"], "best"), _fields(options.best))

    kept = [name for name in written if name not in dataset]
    return ", ".join(map(str, [*kept, "startFrom"] if "startFrom" in spec and not options.start_from else kept))


def _entry(models: list[Fields], name: str) -> Fields:
    if not any(each.get("name") == name for each in models):
        models.append(editing.one_line({"name": name}))
    return next(each for each in models if each.get("name") == name)


def _fields(given: Mapping[str, Any]) -> Fields:
    """A path in a manifest starts from the manifest's folder, so these are made absolute."""
    paths = {name: _whole(given[name], Path()) for name in _SOURCES if given.get(name)}
    return {
        to_camel(name) if "_" in name else name: to_jsonable_python(value, fallback=repr)
        for name, value in {**given, **paths}.items()
        if value is not None
    }


def _whole(source: object, folder: Path) -> str:
    if "://" in (text := str(source)) or text.startswith("builtin:"):
        return text
    return str(whole_path(text, folder))


def _name_of(source: object) -> str:
    stem = Path(str(source)).name.partition(".")[0]
    return "-".join(re.findall("[a-z0-9]+", stem.lower()))[:40].strip("-") or "photos"


def _read(path: Path) -> str:
    if plain_resource(path)["kind"] != _KIND:
        raise InputError("InvalidSpec", f"{path} is not a search's manifest. Move it, or choose another --output.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise InputError("InvalidSpec", f"{path} is not in UTF-8. Save it in that encoding.") from None
