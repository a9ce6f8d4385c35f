"""The kinds of resource, one package for each."""

from mocnn.kinds.federation import FEDERATION
from mocnn.kinds.search import SEARCH

BUILT_IN = (SEARCH, FEDERATION)
