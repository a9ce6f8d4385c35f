"""mocnn export: converts a fetched model for another runtime."""

from pathlib import Path

import click

from mocnn.api.errors import InputError
from mocnn.cli import litert
from mocnn.cli.console import say
from mocnn.documents import cards


@click.command()
@click.argument("model", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--format", required=True, type=click.Choice(["litert"]), expose_value=False, help="What to convert to.")
@click.option("--force", is_flag=True, help="Replace the file if it is there and differs.")
def export(model: Path, force: bool) -> None:
    """Convert a fetched model for another runtime, and check the result. MODEL is a fetched folder."""
    content, difference = litert.export(model / cards.ONNX)
    target = model / cards.LITERT
    if not force and target.exists() and target.read_bytes() != content:
        raise InputError("OutputExists", f"{target} exists and differs. Use --force.")
    target.write_bytes(content)
    say(f"Checked in LiteRT: its logits are within {difference:.1g} of {cards.ONNX}'s.")
    say("It takes one preprocessed image, float32 RGB in 0..1 and shaped 1×S×S×3, and returns logits.")
    click.echo(target)
