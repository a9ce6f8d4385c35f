import pytest
import torch

from tests.support.models import Trained

torch.set_num_threads(1)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    return Trained(tmp_path_factory.mktemp("trained"))
