"""The name by which its Kind finds a federation's view."""

from mocnn.library.views.federation import FederationView

__all__ = ["FederationView"]
