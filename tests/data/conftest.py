import itertools
import re

import pytest
import yaml

from mocnn.api.errors import InputError
from mocnn.datasets.listing import read_listing
from mocnn.store import DirectoryStore
from tests.support.pictures import write_folder
from tests.support.tasks import prepare_source


@pytest.fixture
def store(tmp_path):
    return DirectoryStore(tmp_path / "store")


@pytest.fixture
def prepare(store, tmp_path):
    """Takes a source, or files to put in a fresh folder."""
    folders = (tmp_path / f"source-{number}" for number in itertools.count())

    def prepare(source, **settings):
        return prepare_source(
            write_folder(next(folders), source) if isinstance(source, dict) else source, store, **settings
        )

    return prepare


@pytest.fixture
def where(store):
    """Each file of a dataset, with its split or the reason that it has none."""
    return lambda dataset: {each.file: each.split for each in read_listing(store, dataset)}


@pytest.fixture
def readings(prepare):
    """The message that refuses some files, and the settings that it offers for each reading."""

    def readings(source, **settings):
        with pytest.raises(InputError, match="Say which") as refusal:
            prepare(source, **settings)
        message, *offers = re.split(r"\n  # .*", refusal.value.message)
        return message, [yaml.safe_load(offer) for offer in offers]

    return readings
