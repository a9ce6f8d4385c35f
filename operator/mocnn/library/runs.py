"""Runs a search from Python, and opens one that has run."""

import html
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mocnn.api.errors import INPUT_REASONS, InputError, MocnnError
from mocnn.api.search_status import FrontMember
from mocnn.api.status import Phase
from mocnn.api.text import printable
from mocnn.documents.cards import ONNX
from mocnn.documents.suspects import Suspect
from mocnn.engine import State
from mocnn.kinds.search.front import exact_front
from mocnn.kinds.search.labels import suspects_of
from mocnn.kinds.search.state import SearchState
from mocnn.library.console import say
from mocnn.library.model import Model, PathLike
from mocnn.library.progress import Progress
from mocnn.library.views import view_of
from mocnn.library.views.front import format_front
from mocnn.library.views.models import describe_model
from mocnn.local import run as local
from mocnn.local.folder_manifest import MANIFEST, Options, manifest_for
from mocnn.local.liveness import STOPPED, as_it_stands
from mocnn.local.output import output_folder, stored_run
from mocnn.store import DirectoryStore
from mocnn.store.models import read_whole

_REFUSALS = {"InvalidDataset", "InvalidSpec", "NoResults", "SearchNotFound", "SourceNotFound"}
"""A wrong option about the dataset, or a wrong search to start from, ends a run for one of these reasons."""


class Front(list[FrontMember]):
    """A front is a list of networks that prints as `mocnn front` does."""

    def __init__(self, state: State) -> None:
        super().__init__(exact_front(state) if isinstance(state, SearchState) else ())
        self._table = format_front(state) if isinstance(state, SearchState) else "[]"

    def __repr__(self) -> str:
        return self._table


class Run:
    """A run is what an output folder holds. A notebook shows its front, its models and its report."""

    def __init__(self, store: DirectoryStore, state: State) -> None:
        self._store, self._state, self.output = store, state, store.root

    @property
    def phase(self) -> Phase:
        """It is Suspended if the run was stopped before its end, in whatever way."""
        return self._state.phase

    @property
    def front(self) -> Front:
        """The networks that no other beats on both validation accuracy and cost, cheapest first.

        For a multi-label dataset, each one's `accuracy` is its mean average precision.
        """
        return Front(self._state)

    @property
    def models(self) -> list[str]:
        """The names of those that are ready."""
        return list(self._state.ready_models())

    def model(self, name: str = "best") -> Model:
        if not (ready := self._state.ready_models().get(name)):
            missing = f"No model {name} is ready. These are: {', '.join(self.models) or 'none'}."
            raise InputError("ModelNotReady", " ".join([missing, *self._remarks()]))
        for file in ready.files.values():
            if read_whole(file, self._store) is None:
                raise InputError("ModelDamaged", f"{file.key} is damaged or missing. Run the search again to make it.")
        return Model((self.output / ready.file(ONNX)).parent)

    def labels_to_fix(self) -> list[Suspect]:
        """The images whose labels the strongest network doubts, the likeliest to be wrong first."""
        return suspects_of(self._state, self._store).images

    def report(self, *, pictures: bool = True) -> str:
        """Returns the HTML page that `mocnn report` writes."""
        from mocnn.report import render  # plotly is slow to import

        return render(self._state, pictures_from=self._store if pictures else None)

    def _remarks(self) -> list[str]:
        return [STOPPED.message] if self._state.cause == STOPPED else []

    def _repr_html_(self) -> str:
        lines = [*self._remarks(), *([repr(front)] if (front := self.front) else []), *describe_models(self._state)]
        summary, page = html.escape(printable("\n".join(lines))), html.escape(self._framed_report())
        frame = f'<iframe title="Report" srcdoc="{page}" style="width: 100%; height: 1000px; border: 0"></iframe>'
        return f"<pre>{summary}</pre>{frame}"

    def _framed_report(self) -> str:
        """Without a base of its own, a link within it would load the notebook's page."""
        return self.report().replace("<head>", '<head><base href="about:srcdoc">', 1)

    def __repr__(self) -> str:
        standing = f"{self.phase} in {self.output}, with the models {self.models}"
        return f"<mocnn.Run {'. '.join([standing, *self._remarks()])}>"


def run(
    source: PathLike,
    output: PathLike,
    *,
    time_limit: str | None = None,
    models: Sequence[dict[str, Any]] | None = None,
    start_from: PathLike | None = None,
    **dataset: Any,
) -> Run:
    """Searches a folder or archive of images, or runs a manifest. Call it again to resume.

    `models` is as in a manifest, `start_from` is an earlier output folder, and `dataset` takes a dataset's settings,
    such as `unlabelled`. For a folder, they are written into the output's search.yaml, which you may edit too.
    """
    options = Options(time_limit, Path(start_from) if start_from else None, dataset, models)
    done = carry_out(Path(source), Path(output), options)
    raise_failure(done.state)
    for line in describe_models(done.state):
        say(line)
    return Run(done.store, done.state)


def open(output: PathLike) -> Run:
    """Returns the last run of an output folder."""
    store = output_folder(Path(output).absolute())
    return Run(store, as_it_stands(store, stored_run(store)))


def carry_out(source: Path, output: Path, options: Options) -> local.Run:
    """Shows its progress, and returns the run however it ended."""
    typed = _manifest_in(output)
    manifest, reason = manifest_for(source, output, options, say), None
    written = _manifest_in(output)
    try:
        with Progress() as progress:
            done = local.run(manifest, output, progress, options.spec)
        reason = done.state.cause and done.state.cause.reason
    except InputError as error:
        reason = error.reason
        raise
    finally:
        if reason in _REFUSALS and typed != written == _manifest_in(output):  # the user may have edited it meanwhile
            _take_back(source, output, options, typed)
    return done


def _manifest_in(output: Path) -> bytes | None:
    return (output / MANIFEST).read_bytes() if (output / MANIFEST).is_file() else None


def _take_back(source: Path, output: Path, options: Options, typed: bytes | None) -> None:
    """A wrong option that stayed in the manifest would also fail the command that no longer gives it."""
    if not (options.dataset or options.start_from):
        return
    if typed is None:
        (output / MANIFEST).unlink()
    else:
        DirectoryStore(output).write(MANIFEST, typed)
    manifest_for(source, output, replace(options, dataset={}, start_from=None), lambda _: None)
    say(f"The run was refused, so its options about the data were not kept in {output / MANIFEST}.")


def raise_failure(state: State) -> None:
    if state.phase is Phase.FAILED and (cause := state.cause):
        raise (InputError if cause.reason in INPUT_REASONS else MocnnError)(cause.reason, cause.message)


def describe_models(state: State) -> Iterator[str]:
    """Each model's figures, and then what is amiss."""
    names: dict[str, str] = {}
    for name, model in state.ready_models().items():
        first = names.setdefault(model.key, name)
        yield from describe_model(name, model) if first == name else [f"Model {name}: the same as {first}."]
    yield from view_of(state).warnings(state)
