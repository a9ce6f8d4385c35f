"""Opens a source as labelled files, for a command that runs outside any trainer."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from mocnn.api.dataset import DatasetSpec
from mocnn.datasets.collection import Collection
from mocnn.datasets.files import open_files
from mocnn.datasets.layout import collect
from mocnn.datasets.workspace import temporary_workspace


@contextmanager
def labelled_files(spec: DatasetSpec) -> Iterator[Collection]:
    """Every labelled image of a folder, an archive or an S3 prefix. Classes and splits may be missing."""
    with temporary_workspace() as workspace, ExitStack() as stack:
        yield collect(open_files(spec, workspace, stack))
