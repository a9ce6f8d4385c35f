"""The released name of the class that a plugin's view subclasses."""

from mocnn.library.views import View

__all__ = ["View"]
