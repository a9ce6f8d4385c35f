"""Finds the best image classifier at every cost."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mocnn.api.errors import InputError, MocnnError
    from mocnn.library.model import Model, load
    from mocnn.library.runs import Run, open, run

__version__ = "0.3.0"
__all__ = ["InputError", "MocnnError", "Model", "Run", "load", "open", "run"]

_HOMES = {
    "api.errors": ("InputError", "MocnnError"),
    "library.model": ("Model", "load"),
    "library.runs": ("Run", "open", "run"),
}


def __getattr__(name: str) -> Any:
    """Each is imported at its first use, as every trainer and every command imports this package."""
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"mocnn.{home}"), name)
    raise AttributeError(f"module 'mocnn' has no attribute {name!r}")
