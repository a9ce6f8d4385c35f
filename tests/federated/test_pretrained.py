import pytest
import safetensors.torch
import torch

from mocnn.api.federation import ModelSpec
from mocnn.kinds.federation.network import given_network
from mocnn.store import DirectoryStore
from mocnn.store.weights import store_weights
from tests.support.backbones import random_weights
from tests.support.federation import simulate

BACKBONE = "test_efficientnet.r160_in1k"


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    store = DirectoryStore(tmp_path_factory.mktemp("store"))
    (file := store.root / "published").write_bytes(random_weights(BACKBONE))
    asset = store_weights(BACKBONE, file, store)
    return {"asset": asset, "asset_file": store.root / asset.key}


@pytest.mark.parametrize(("fine_tune", "dropped"), [(True, 0), (False, 0), (True, 1)])
def test_sites_start_from_the_backbone_and_leave_it_alone_if_it_is_frozen(weights, fine_tune, dropped):
    variables = {"backbone": BACKBONE, "resolution": 32, "fineTune": fine_tune, "droppedStages": dropped}
    model = {"family": "pretrained", "variables": variables}
    with simulate(model=model, tuning={"agent": "none"}, local={"epochs": 0.5}, **weights) as server:
        start = server.state.weights
        played = server.play_round()
    stem = next(name for name in start if ".stages." in name)
    assert torch.equal(start[stem], safetensors.torch.load_file(weights["asset_file"])["conv_stem.weight"])
    assert torch.equal(start[stem], server.state.weights[stem]) != fine_tune
    assert all(torch.equal(start[name], server.state.weights[name]) for name in start if "running_" in name)
    assert (played.undone, played.score.loss < server.record.untrained_loss) == (None, True)


@pytest.mark.parametrize(("variables", "size"), [(None, 128), ({"resolution": 96}, 96)])
def test_images_are_prepared_as_the_backbone_takes_them(variables, size):
    network = given_network(ModelSpec(family="pretrained", variables=variables))
    assert (network.image_size, network.fit) == (size, "stretch")
