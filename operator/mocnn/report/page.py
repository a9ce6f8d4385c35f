"""What a kind of resource puts in its report."""

from typing import Any, NamedTuple

import plotly.graph_objects as go


class Page(NamedTuple):
    """A template that extends page.html, with its values and its plots by name."""

    template: str
    values: dict[str, Any]
    plots: dict[str, go.Figure]
