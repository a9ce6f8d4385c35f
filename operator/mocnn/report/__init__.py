"""One self-contained HTML page about a search or a federation."""

import json
from datetime import UTC, datetime
from pkgutil import resolve_name

import jinja2
from plotly.offline import get_plotlyjs

from mocnn.api.flops import format_flops
from mocnn.api.latency import format_latency
from mocnn.engine import State, summarise
from mocnn.registry import KINDS

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("mocnn.report", "."), autoescape=True, undefined=jinja2.StrictUndefined
)
_TEMPLATES.filters |= {
    "flops": format_flops,
    "latency": format_latency,
    "percent": "{:.2%}".format,
    "thousands": "{:,}".format,
}


def render(state: State) -> str:
    template, values, plots = resolve_name(KINDS[state.kind].report)(state)
    return _TEMPLATES.get_template(template).render(
        state=state,
        status=summarise(state),
        **values,
        models=state.ready_models(),
        plots={name: json.loads(figure.to_json()) for name, figure in plots.items() if figure},
        written=datetime.now(UTC),
        plotly=get_plotlyjs(),
    )
