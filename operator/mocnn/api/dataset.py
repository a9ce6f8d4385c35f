"""Where labelled images come from, and how they are split."""

from pydantic import Field

from mocnn.api.base import Rule, Spec
from mocnn.api.trainer import ObjectName

BUILTIN_DATASETS = ("digits", "cifar10", "cifar100", "fashion-mnist")


REMOTE_SOURCE = (
    rf"^(builtin:({'|'.join(BUILTIN_DATASETS)})|s3://[a-z0-9][-.a-z0-9]+(/.*)?|pvc://[a-z0-9][-.a-z0-9]*(/.*)?)$"
)


SOURCE_FORMS = f"s3://BUCKET/PATH, pvc://CLAIM/PATH or builtin:{'|'.join(BUILTIN_DATASETS)}"


class DatasetSpec(Spec):
    source: str = Field(min_length=1, max_length=1024)
    """s3://BUCKET/PATH, pvc://CLAIM/PATH, builtin:digits|cifar10|cifar100|fashion-mnist or, for `mocnn run`, a path
    relative to the manifest. It names a folder, or a zip or tar file."""
    secret_name: ObjectName | None = None
    """A Secret with the endpoint and key for an s3:// source, if they differ from mocnn-storage's."""
    image_size: int | None = Field(default=None, ge=4, le=512)
    """The side of the square that images are fitted to. By default their own if all share one up to 64, else 64."""
    validation_fraction: float = Field(default=0.2, gt=0, le=0.5)
    """The share, of what the test split leaves, that scores candidates. Unused if the data has a validation split."""
    test_fraction: float = Field(default=0.1, gt=0, le=0.5)
    """The share held out to score final models. Unused if the data has a test split."""

    rules = (
        # A path is fine for `mocnn run`, which checks the other forms when it resolves the source.
        Rule("source", f"must be {SOURCE_FORMS}", f"self.source.matches('{REMOTE_SOURCE}')"),
    )
