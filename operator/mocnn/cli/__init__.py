"""The `mocnn` command."""

import io
import sys
from typing import Any

import click

from mocnn import __version__
from mocnn.api.errors import InputError, MocnnError
from mocnn.cli import (
    backup,
    bench,
    compare,
    evaluate,
    export,
    fetch,
    front,
    inspect,
    predict,
    report,
    run,
    sites,
    storage,
    upload,
    weights,
)
from mocnn.cli.console import say


class _Mocnn(click.Group):
    """Reports expected errors without a traceback."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Each command's first sentence, wrapped where click would cut it short."""
        commands = sorted(self.commands.items())
        with formatter.section("Commands"):
            formatter.write_dl([(name, each.get_short_help_str(sys.maxsize)) for name, each in commands])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except MocnnError as error:
            say(f"Error: {error.message}")
            sys.exit(2 if isinstance(error, InputError) else 1)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            say(f"Error: {error}")
            sys.exit(1)


@click.group(
    cls=_Mocnn,
    commands=[
        run.run,
        front.front,
        fetch.fetch,
        report.report,
        predict.predict,
        evaluate.evaluate,
        compare.compare,
        export.export,
        bench.bench,
        *sites.COMMANDS,
        inspect.inspect,
        inspect.files,
        upload.upload,
        weights.upload_weights,
        *storage.COMMANDS,
        *backup.COMMANDS,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def main() -> None:
    """Find the best image classifier at every cost."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a locale's own encoding can't hold every name
