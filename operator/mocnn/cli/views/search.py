"""The name by which its Kind finds a search's view."""

from mocnn.library.views.search import SearchView

__all__ = ["SearchView"]
