"""Live progress of `mocnn run`, on standard error."""

import time
from typing import Any

from rich.live import Live
from rich.text import Text

from mocnn.api.text import printable
from mocnn.cli.console import say, stderr
from mocnn.cli.views import View, view_of
from mocnn.engine import State

_LOG_SECONDS = 45


class Progress:
    """Prints a line for each thing that ends, and what is running: live on a terminal, now and then in a log."""

    def __init__(self) -> None:
        self.live = Live(console=stderr, transient=True, auto_refresh=False, redirect_stdout=False)
        self._next_line = time.monotonic() + _LOG_SECONDS
        self._view: View[Any] | None = None

    def say(self, text: str) -> None:
        say(text)

    def show(self, state: State, running: dict[str, str]) -> None:
        self._view = self._view or view_of(state)
        lines = [self._view.follow(state), *(f"  {name}: {line}" for name, line in running.items())]
        self.live.update(Text(printable("\n".join(lines)), no_wrap=True), refresh=True)

        if not stderr.is_terminal and time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + _LOG_SECONDS
            say("\n".join(lines))
