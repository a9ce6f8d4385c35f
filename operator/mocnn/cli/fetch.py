"""mocnn fetch: copies trained models out of a store."""

import json
from pathlib import Path

import click

from mocnn.api.errors import InputError
from mocnn.cli.target import with_state
from mocnn.cli.views import view_of
from mocnn.engine.state import State
from mocnn.store import Store, keys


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
        raise InputError("ModelNotReady", f"No {lacking} is ready to fetch: {view_of(state).models_standing(state)}.")

    files = {}
    for name in names or ready:
        card, latency = ready[name].card.model_dump(mode="json"), ready[name].latency
        card |= {"latency": latency.model_dump(exclude={"format"})} if latency else {}
        files[output / name / keys.CARD] = json.dumps(card, indent=2, ensure_ascii=False).encode()
        for file in ready[name].card.files:
            if (content := store.read(ready[name].file(file))) is None:
                raise InputError("ModelNotReady", f"{ready[name].file(file)} was removed from the store.")
            files[output / name / file] = content
    for path, content in files.items():
        if not force and path.exists() and path.read_bytes() != content:
            raise InputError("OutputExists", f"{path} exists and differs. Use --force, or another --output.")
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        click.echo(path)
