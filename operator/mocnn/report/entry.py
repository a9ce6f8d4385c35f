"""The lines of a `models:` section that asks for candidates as models, for pasting into a manifest."""

import math
from itertools import count
from typing import Any

import yaml

from mocnn.api.search import SearchSpec


def present_models(spec: SearchSpec) -> str:
    """The section as it stands. It spells out the default models, which any `models:` would otherwise replace."""
    return "  models:\n" + "".join(_line(request.plain()) for request in spec.models)


def entry_for(spec: SearchSpec, candidate: str) -> str:
    """One more line for it. It names the candidate by id, which serves for every family."""
    taken = {request.name for request in spec.models}
    names = (candidate if number == 1 else f"{candidate}-{number}" for number in count(1))
    return _line({"name": next(name for name in names if name not in taken), "candidate": candidate})


def _line(request: dict[str, Any]) -> str:
    name_first = {"name": request["name"]} | request
    text = yaml.safe_dump(name_first, default_flow_style=True, sort_keys=False, width=math.inf, allow_unicode=True)
    return f"    - {text}"
