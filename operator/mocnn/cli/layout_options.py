"""Gives a command a dataset's settings as options."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from mocnn.api.dataset import Layout
from mocnn.library.sources import dataset_spec

_LAYOUT_OPTIONS = (
    click.option("--table", metavar="PATTERN", help="The table, or tables, that hold the labels."),
    click.option("--side-table", metavar="PATTERN", help="More tables, that give splits or groups."),
    click.option("--file-column", metavar="NAME", help="The column of files."),
    click.option("--label-column", metavar="NAME", help="The column of classes."),
    click.option("--multi-label/--no-multi-label", default=None, help="Whether an image has any number of classes."),
    click.option("--label-separator", metavar="TEXT", help="What parts the classes in one cell."),
    click.option("--group-column", metavar="NAME", help="The column of groups, such as patients."),
    click.option("--split-column", metavar="NAME", help="The column that gives the split."),
    click.option("--class-from-name", metavar="REGEX", help="Finds the class in a file's name."),
    click.option("--class-folder", metavar="LEVEL", type=int, help="The level of the class folders, from 1."),
    click.option("--exclude", metavar="PATTERN", multiple=True, help="Files or folders to leave out."),
    click.option("--exclude-label", "exclude_labels", metavar="CLASS", multiple=True, help="A class to leave out."),
    click.option("--group-by-folder", type=bool, help="Whether each subfolder's images stay together."),
)


def with_layout(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command `layout`: the settings of a DatasetSpec that were given as options."""

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        given = {name: value for name in Layout.model_fields if (value := arguments.pop(name)) not in (None, ())}
        # An empty pattern makes `exclude: []`.
        layout = {name: [*filter(None, value)] if isinstance(value, tuple) else value for name, value in given.items()}
        dataset_spec({"source": "."} | layout)
        command(layout=layout, **arguments)

    for option in reversed(_LAYOUT_OPTIONS):
        option(wrapper)
    return wrapper
