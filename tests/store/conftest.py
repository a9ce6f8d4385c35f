import uuid
from dataclasses import replace

import pytest

from tests.support import servers
from tests.support.proxy import proxy


@pytest.fixture(scope="session")
def plain_minio(tmp_path_factory):
    with servers.minio(tmp_path_factory.mktemp("plain-minio")) as settings:
        yield settings


@pytest.fixture
def bucket(plain_minio):
    """The settings of an empty folder in a real MinIO."""
    return replace(plain_minio, prefix=uuid.uuid4().hex)


@pytest.fixture
def s3(bucket):
    with proxy(bucket) as server:
        yield server
