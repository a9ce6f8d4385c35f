"""Terminal output. Users' text is never taken for markup or escape codes."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from mocnn.api.text import printable
from mocnn.library.console import say, stderr

__all__ = ["print_table", "say", "stderr", "stdout"]

stdout = Console(markup=False, highlight=False, emoji=False)


def print_table(console: Console, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in header:
        table.add_column(name)
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    # At its full width, whatever the terminal's: an id that is cut short can't be pasted.
    table.width = console.measure(table, options=console.options.update_width(10_000)).maximum
    console.print(table, crop=False)
