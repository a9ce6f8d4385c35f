"""The `mocnn` command."""

import io
import sys
from collections import UserDict
from pkgutil import resolve_name
from typing import Any

import click

from mocnn import __version__
from mocnn.api.errors import InputError, MocnnError
from mocnn.cli.console import say

_HOMES = {
    "backup": "backup:back_up",
    "bench": "bench:bench",
    "compare": "compare:compare",
    "evaluate": "evaluate:evaluate",
    "export": "export:export",
    "fetch": "fetch:fetch",
    "files": "inspect:files",
    "front": "front:front",
    "inspect": "inspect:inspect",
    "labels": "labels:labels",
    "list": "storage:list_searches",
    "predict": "predict:predict",
    "prune": "storage:prune",
    "report": "report:report",
    "restore": "backup:restore",
    "run": "run:run",
    "site": "sites:site",
    "site-key": "sites:site_key",
    "upload": "upload:upload",
    "upload-weights": "weights:upload_weights",
}


class _Commands(UserDict[str, Any]):
    """A command is imported when it is asked for, as importing them all takes a second."""

    def __getitem__(self, name: str) -> Any:
        return resolve_name(f"mocnn.cli.{self.data[name]}")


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


@click.group(cls=_Mocnn, commands=_Commands(_HOMES), context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Find the best image classifier at every cost."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a locale's own encoding can't hold every name
