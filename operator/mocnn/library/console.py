"""Lines for the user, on standard error. Users' text is never taken for markup or escape codes."""

from rich.console import Console

from mocnn.api.text import printable

# In a notebook, rich would make a block of HTML of each line.
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, force_jupyter=False)


def say(text: str) -> None:
    stderr.print(printable(text), soft_wrap=True)
