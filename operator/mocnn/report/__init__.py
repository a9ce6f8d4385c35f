"""One self-contained HTML page about a search or a federation."""

import json
from datetime import UTC, datetime
from pathlib import Path
from pkgutil import resolve_name

import jinja2
from plotly.offline import get_plotlyjs

from mocnn.api.errors import InputError
from mocnn.documents.cards import PICTURES
from mocnn.documents.pictures import Picture, Pictures
from mocnn.engine import State, summarise
from mocnn.engine.kind import KINDS
from mocnn.kinds.search.labels import suspects_of
from mocnn.report.formats import FILTERS
from mocnn.report.page import Page
from mocnn.report.privacy import without_file_names
from mocnn.report.style import PALETTE
from mocnn.store import Store

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("mocnn.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= FILTERS


def render(state: State, pictures_from: Store | None = None, now: datetime | None = None) -> str:
    """Without a store to take them from, the page holds none of the user's images, and names none of their files."""
    state = state if pictures_from else without_file_names(state)
    now = now or datetime.now(UTC)
    page: Page = resolve_name(KINDS[state.kind].report)(state)
    pictures = _pictures(state, pictures_from) if pictures_from else {}
    return _TEMPLATES.get_template(page.template).render(
        state=state,
        status=summarise(state, now),
        **page.values,
        models=state.ready_models(),
        pictures=pictures,
        suspects=_suspects(state, pictures_from, pictures) if pictures_from else [],
        names_files=pictures_from is not None,
        plots={name: json.loads(figure.to_json()) for name, figure in page.plots.items()},
        palette=PALETTE,
        now=now,
        plotly=get_plotlyjs(),
    )


def is_replaceable(path: Path) -> bool:
    """Whether writing there loses nothing but a report, of this release or an earlier one."""
    if not path.is_file():
        return True
    with path.open("rb") as file:
        head = file.read(1024)
    return not head or (head.startswith(b"<!doctype html>") and " · mocnn</title>".encode() in head)


def _suspects(state: State, store: Store, pictures: dict[str, Pictures]) -> list[Picture]:
    """In earlier formats, each model has its own."""
    try:
        return suspects_of(state, store).pictures
    except InputError:
        return next((each.suspects for each in pictures.values() if each.suspects), [])


def _pictures(state: State, store: Store) -> dict[str, Pictures]:
    """By the model's name, the most accurate model first."""
    models = sorted(state.ready_models().items(), key=lambda entry: entry[1].card.score or 0, reverse=True)
    return {
        name: pictures
        for name, model in models
        if PICTURES in model.card.files and (pictures := store.load(model.file(PICTURES), Pictures))
    }
