"""Runs a search from Python, and opens one that has run."""

import html
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mocnn.api.errors import INPUT_REASONS, InputError, MocnnError
from mocnn.api.search_status import FrontMember
from mocnn.api.status import Phase
from mocnn.api.text import printable
from mocnn.documents.cards import ONNX
from mocnn.engine import State, summarise
from mocnn.kinds.search.front import exact_front
from mocnn.kinds.search.state import SearchState
from mocnn.library.model import Model, PathLike
from mocnn.local import run as local
from mocnn.local.folder_manifest import manifest_for
from mocnn.local.output import output_folder, stored_run
from mocnn.store import DirectoryStore
from mocnn.store.models import read_whole


class Run:
    """A run is what an output folder holds. A notebook shows it as its report."""

    def __init__(self, store: DirectoryStore, state: State) -> None:
        self._store, self._state, self.output = store, state, store.root

    @property
    def front(self) -> list[FrontMember]:
        """The networks that no other beats on both validation accuracy and cost, cheapest first."""
        return exact_front(self._state) if isinstance(self._state, SearchState) else []

    @property
    def models(self) -> list[str]:
        """The names of those that are ready."""
        return list(self._state.ready_models())

    def model(self, name: str = "best") -> Model:
        if not (ready := self._state.ready_models().get(name)):
            raise InputError(
                "ModelNotReady", f"No model {name} is ready. These are: {', '.join(self.models) or 'none'}."
            )
        for file in ready.files.values():
            if read_whole(file, self._store) is None:
                raise InputError("ModelDamaged", f"{file.key} is damaged or missing. Run the search again to make it.")
        return Model((self.output / ready.file(ONNX)).parent)

    def report(self, *, pictures: bool = True) -> str:
        """Returns the HTML page that `mocnn report` writes."""
        from mocnn.report import render  # plotly is slow to import

        return render(self._state, pictures_from=self._store if pictures else None)

    def _repr_html_(self) -> str:
        page = html.escape(self.report())
        return f'<iframe title="Report" srcdoc="{page}" style="width: 100%; height: 800px; border: 0"></iframe>'

    def __repr__(self) -> str:
        return f"<mocnn.Run {self._state.phase} in {self.output}, with the models {self.models}>"


class _Lines:
    """Prints a line whenever the run gets further, as a notebook can't redraw one."""

    def __init__(self) -> None:
        self._last = ""

    def say(self, text: str) -> None:
        print(printable(text), file=sys.stderr, flush=True)

    def show(self, state: State, running: dict[str, str]) -> None:
        status = summarise(state).plain()
        line = status["phase"] + (f": {status['done']} trainings done" if status.get("done") else "")
        if line != self._last:
            self.say(line + (f", about {status['timeLeft']} left" if "timeLeft" in status else ""))
        self._last = line


def run(
    source: PathLike,
    output: PathLike,
    *,
    time_limit: str | None = None,
    models: Sequence[dict[str, Any]] | None = None,
    **dataset: Any,
) -> Run:
    """Searches a folder or archive of images, or runs a manifest. Call it again to resume.

    `models` is as in a manifest, and `dataset` takes a dataset's settings, such as `unlabelled`.
    """
    manifest = manifest_for(Path(source), Path(output), time_limit, dataset, models)
    done = local.run(manifest, Path(output).absolute(), _Lines(), time_limit)
    if done.state.phase is Phase.FAILED and (cause := done.state.cause):
        raise (InputError if cause.reason in INPUT_REASONS else MocnnError)(cause.reason, cause.message)
    return Run(done.store, done.state)


def open(output: PathLike) -> Run:
    """Returns the last run of an output folder."""
    store = output_folder(Path(output).absolute())
    return Run(store, stored_run(store))
