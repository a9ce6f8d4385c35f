"""mocnn fetch: copies trained models out of a store."""

import json
from contextlib import suppress
from pathlib import Path

import click
import jinja2

from mocnn.api.errors import InputError
from mocnn.cli.console import say
from mocnn.cli.target import with_state
from mocnn.documents import cards
from mocnn.documents.cards import FetchedCard
from mocnn.engine.state import ReadyModel, State
from mocnn.exporters import EXPORTERS, samples
from mocnn.library.views import view_of
from mocnn.local.liveness import STOPPED
from mocnn.store import Store
from mocnn.store.models import read_whole

# They are about the user's own images, and a fetched folder is made to be handed on.
_KEPT_IN_THE_STORE = (cards.PICTURES, cards.SAMPLES, cards.TEST_LOGITS)
_REMEDY = (
    "To make it again, repeat `mocnn run`. On a cluster, delete that object and make any edit to the spec; if a "
    "federation has external sites, raise its rounds."
)


@click.command()
@with_state
@click.argument("names", nargs=-1, metavar="[MODEL]...")
@click.option(
    "-o", "--output", default=".", type=click.Path(file_okay=False, path_type=Path), help="Where to put them."
)
@click.option("--force", is_flag=True, help="Replace files that are there and differ.")
def fetch(store: Store, state: State, names: tuple[str, ...], output: Path, force: bool) -> None:
    """Copy trained models, all by default, each to a folder of its name."""
    ready = state.ready_models()
    if not (names or ready) or not set(names) <= ready.keys():
        lacking = ", ".join(name for name in names if name not in ready) or "model"
        why = f"{view_of(state).models_standing(state)}." + (f" {STOPPED.message}" if state.cause == STOPPED else "")
        raise InputError("ModelNotReady", f"No {lacking} is ready to fetch: {why}")

    files = {
        output / name / file: content
        for name in names or ready
        for file, content in model_folder(name, ready[name], store).items()
    }
    differing = [path for path, content in files.items() if path.exists() and path.read_bytes() != content]
    if differing and not force:
        raise InputError("OutputExists", f"{differing[0]} exists and differs. Use --force, or another --output.")
    for replaced in (path for path in differing if path.name == cards.ONNX):
        _remove_model(replaced.parent)
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        click.echo(path)
    for name in names or ready:
        _keep_samples(ready[name], files[output / name / cards.ONNX], store)


def _remove_model(folder: Path) -> None:
    """Removes the files that its card lists and those exported from it, or they would pass for the new model's."""
    stale = {name for exporter in EXPORTERS.values() for name in exporter.files}
    # Every ONNX file that a model may have goes too, in case the card is lost or is not the old one.
    stale.update(name for name in vars(cards).values() if isinstance(name, str) and name.endswith(".onnx"))
    with suppress(InputError):
        stale.update(FetchedCard.of(folder).files)
    for file in [each for each in folder.iterdir() if each.name in stale]:
        file.unlink()


def _keep_samples(model: ReadyModel, onnx_file: bytes, store: Store) -> None:
    """Only `mocnn export` needs them, so a model is fetched whole without them."""
    if cards.SAMPLES in model.files and (content := read_whole(model.files[cards.SAMPLES], store)):
        try:
            samples.keep(content, onnx_file)
        except OSError as error:
            say(f"Its held-out images could not be kept, so `mocnn export` will need --images: {error}")


def model_folder(name: str, model: ReadyModel, store: Store) -> dict[str, bytes]:
    """The files of a fetched model, by name."""
    card = model.card.model_dump(mode="json")
    card["files"] = [file for file in model.card.files if file not in _KEPT_IN_THE_STORE]
    card["checksums"] = card["checksums"] and {file: card["checksums"][file] for file in card["files"]}
    if model.latency:
        card["latency"] = model.latency.model_dump(exclude={"format"}, exclude_none=True)
    files = {cards.CARD: json.dumps(card, indent=2, ensure_ascii=False).encode()}
    for file in card["files"]:
        if Path(file).name != file:
            raise InputError("InvalidModel", f"The card of {name} lists {file}, which lies outside its folder.")
        if (content := read_whole(model.files[file], store)) is None:
            raise InputError("ModelDamaged", f"{model.file(file)} is damaged or missing. {_REMEDY}")
        files[file] = content
    return files | {cards.README: _readme(name, model, files).encode()}


def _readme(name: str, model: ReadyModel, files: dict[str, bytes]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("mocnn.cli", ""), trim_blocks=True, keep_trailing_newline=True
    )
    return templates.get_template("model_readme.md.jinja").render(
        name=name, card=model.card, latency=model.latency, files=files, names=cards
    )
