"""Files that a family needs before it can build a network, such as a user's code or pretrained weights."""

from mocnn.api.base import Model, digest
from mocnn.documents.base import Stored


class Asset(Model):
    """One such file, pinned by its content."""

    name: str
    digest: str
    key: str | None = None
    """Where the store holds it. None if it comes with the trainer image."""
    licence: str | None = None

    def matches(self, sha256: str) -> bool:
        """The digest of weights is their file's. That of code also covers the function's name."""
        return self.digest in (sha256, digest(sha256, self.name.rpartition(":")[2]))


class Assets(Stored):
    """What was fetched for one resource."""

    files: dict[str, Asset]
    """They go by what the spec calls each."""


class NamedAsset(Stored):
    """The asset that a name stands for in this store, so that it is fetched only once."""

    asset: Asset
